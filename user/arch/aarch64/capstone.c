#include "arch/aarch64/capstone.h"

#include <dlfcn.h>

#include "arch/aarch64/decoder.h"
#include "base/notice.h"

#define LIBRARY "libcapstone.so." G_STRINGIFY(CS_API_MAJOR)
#define FIND(library, name) ((typeof(&(name)))dlsym(library, #name))

static struct {
	GMutex lock;
	csh handle;
	cs_insn *instruction; /* NULL unless all is ready */
	typeof(&cs_disasm_iter) disassemble;
} capstone;

static void *load(void *unused)
{
	void *library = dlopen(LIBRARY, RTLD_NOW);
	typeof(&cs_open) open = library ? FIND(library, cs_open) : NULL;

	if (!open || open(CS_ARCH_ARM64, CS_MODE_LITTLE_ENDIAN, &capstone.handle) != CS_ERR_OK) {
		notice("arm64 instructions are not decoded, as " LIBRARY " cannot be loaded; "
		       "install Capstone (libcapstone" G_STRINGIFY(CS_API_MAJOR) ")");
		return NULL;
	}
	FIND(library, cs_option)(capstone.handle, CS_OPT_DETAIL, CS_OPT_ON);
	capstone.disassemble = FIND(library, cs_disasm_iter);
	capstone.instruction = FIND(library, cs_malloc)(capstone.handle);
	return capstone.instruction;
}

bool capstone_is_loaded(void)
{
	static GOnce once = G_ONCE_INIT;

	return g_once(&once, load, NULL);
}

bool capstone_decode(uint32_t word, uint64_t address, struct capstone_instruction *decoded)
{
	const uint8_t *bytes = (const uint8_t *)&word;
	size_t size = sizeof(word);

	if (!capstone_is_loaded())
		return false;

	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&capstone.lock);
	cs_insn *found = capstone.instruction;

	if (!capstone.disassemble(capstone.handle, &bytes, &size, &address, found))
		return false;
	decoded->id = found->id;
	decoded->detail = found->detail->arm64;
	g_strlcpy(decoded->mnemonic, found->mnemonic, sizeof(decoded->mnemonic));
	g_strlcpy(decoded->operand_text, found->op_str, sizeof(decoded->operand_text));
	return true;
}

uint8_t capstone_register_number(arm64_reg name)
{
	if (name >= ARM64_REG_X0 && name <= ARM64_REG_X28)
		return name - ARM64_REG_X0;
	if (name >= ARM64_REG_W0 && name <= ARM64_REG_W30)
		return name - ARM64_REG_W0;
	if (name == ARM64_REG_X29 || name == ARM64_REG_X30)
		return name == ARM64_REG_X29 ? A64_FRAME_POINTER : A64_LINK_REGISTER;
	return name == ARM64_REG_SP || name == ARM64_REG_WSP ? A64_STACK_POINTER : REGISTER_NONE;
}

bool capstone_is_general(const cs_arm64_op *operand)
{
	return operand->type == ARM64_OP_REG &&
	       (operand->reg == ARM64_REG_XZR || operand->reg == ARM64_REG_WZR ||
		capstone_register_number(operand->reg) != REGISTER_NONE);
}

uint8_t capstone_register_bytes(const cs_arm64_op *operand)
{
	static const struct {
		arm64_reg first, last;
		uint8_t bytes;
	} kinds[] = {
		{ ARM64_REG_B0, ARM64_REG_B31, 1 },  { ARM64_REG_H0, ARM64_REG_H31, 2 },
		{ ARM64_REG_S0, ARM64_REG_S31, 4 },  { ARM64_REG_D0, ARM64_REG_D31, 8 },
		{ ARM64_REG_Q0, ARM64_REG_Q31, 16 }, { ARM64_REG_W0, ARM64_REG_W30, 4 },
		{ ARM64_REG_WZR, ARM64_REG_WZR, 4 }, { ARM64_REG_WSP, ARM64_REG_WSP, 4 },
	};

	for (size_t i = 0; operand->type == ARM64_OP_REG && i < G_N_ELEMENTS(kinds); i++)
		if (operand->reg >= kinds[i].first && operand->reg <= kinds[i].last)
			return kinds[i].bytes;
	return capstone_is_general(operand) ? 8 : 0;
}
