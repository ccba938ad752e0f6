#include "output/picture/palette.h"

#include <math.h>

#include "analysis/level_totals.h"

const struct swatch frame_kind_swatches[FRAME_KIND_COUNT] = {
	[FRAME_USER] = { "user code", 0xf7a55c },
	[FRAME_KERNEL] = { "kernel", 0x7fb8ea },
	[FRAME_JIT] = { "JIT", 0x4db39a },
	[FRAME_INLINED] = { "inlined", 0xfbe9a6 },
	[FRAME_UNNAMED] = { "no symbol", 0xc4b6a8 },
	[FRAME_TASK] = { "thread or group", ROOT_COLOR },
	[FRAME_TRUNCATED] = { "stack was cut", 0xd9a3d0 },
	[FRAME_LEVEL] = { "level", ROOT_COLOR },
	[FRAME_STATE] = { "state", ROOT_COLOR },
};

/* The two ends of the shades of the kinds that have many frames. */
static const uint32_t shades[FRAME_KIND_COUNT][2] = {
	[FRAME_USER] = { 0xf2835a, 0xfcc65e },
	[FRAME_KERNEL] = { 0x6aa8e6, 0x9fcdf0 },
	[FRAME_JIT] = { 0x3fa98f, 0x6cc4a8 },
	[FRAME_INLINED] = { 0xf9e28f, 0xfdf0bd },
};

static const uint32_t level_colors[LEVEL_COUNT] = {
	[LEVEL_UNKNOWN] = 0xc3c5c9,	[LEVEL_L1] = 0xcfe6fa,	    [LEVEL_LFB] = 0x9bcdf0,
	[LEVEL_L2] = 0x5fa2e6,		[LEVEL_L3] = 0xf6e57a,	    [LEVEL_L4] = 0xcfc24e,
	[LEVEL_PEER] = 0xe6c4ec,	[LEVEL_HITM] = 0xc67fba,    [LEVEL_REMOTE_CACHE] = 0xb4b0f2,
	[LEVEL_REMOTE_HITM] = 0x9474dc, [LEVEL_DRAM] = 0xf79646,    [LEVEL_REMOTE_DRAM] = 0xe0603f,
	[LEVEL_CXL] = 0xf4b0a4,		[LEVEL_PMEM] = 0xb58b64,    [LEVEL_IO] = 0x45a88d,
	[LEVEL_UNCACHED] = 0x8b9199,	[LEVEL_L1_MISS] = 0xa9dcc4, [LEVEL_L3_MISS] = 0xfbc488,
	[LEVEL_CACHE] = 0x8cc0f0,
};

/* Warm is on a CPU or in the queue for one, and cool is blocked. */
static const uint32_t state_colors[STATE_COUNT] = {
	[STATE_RUNNING] = 0xf79646,	    [STATE_RUNNABLE] = 0xf6e57a,
	[STATE_THROTTLED] = 0xe0603f,	    [STATE_SLEEPING] = 0x9bcdf0,
	[STATE_UNINTERRUPTIBLE] = 0x9474dc, [STATE_STOPPED] = 0xc3c5c9,
};

int palette_stripe_of_level(enum level level)
{
	return (level + LEVEL_COUNT - 1) % LEVEL_COUNT;
}

int palette_stripe_of(const struct sample_key *key)
{
	return key->state || key->op == OP_NONE ? LEVEL_COUNT + key->state
						: palette_stripe_of_level(key->level);
}

struct swatch palette_stripe(int stripe)
{
	if (stripe > LEVEL_COUNT)
		return (struct swatch){ state_names[stripe - LEVEL_COUNT],
					state_colors[stripe - LEVEL_COUNT] };

	enum level level = level_by_rank(stripe);

	return stripe == LEVEL_COUNT ? (struct swatch){ "no access", 0xe4e0d8 }
				     : (struct swatch){ level_names[level], level_colors[level] };
}

uint32_t palette_blend(uint32_t from, uint32_t to, double position)
{
	uint32_t color = 0;

	for (int shift = 0; shift < 24; shift += 8)
		color |= lround((from >> shift & 0xff) * (1 - position) +
				(to >> shift & 0xff) * position)
			 << shift;
	return color;
}

uint32_t palette_frame_color(const struct frame *frame)
{
	const uint32_t *ends = shades[frame->kind];
	/* Multiplying sets apart names that differ only in their last letter. */
	uint32_t hash = g_str_hash(frame->text) * 0x9e3779b1U;

	return ends[0] ? palette_blend(ends[0], ends[1], (double)hash / UINT32_MAX)
		       : frame_kind_swatches[frame->kind].color;
}

struct color_text palette_text(uint32_t color)
{
	struct color_text result;

	g_snprintf(result.text, sizeof(result.text), "#%06x", color);
	return result;
}
