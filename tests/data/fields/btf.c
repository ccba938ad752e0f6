/* Functions in the kernel's manner, built with BTF. Each makes its named access last. */

struct link {
	struct link *next, *previous;
};

struct inode {
	long number;
	unsigned int dirty : 1, locked : 1, : 30, uses : 8;
	union {
		long size;
		struct inode *target;
	};
	struct link link;
	long blocks[8];
};

typedef struct file {
	long position;
	const struct inode *inode;
} file_t;

struct range {
	long start, end;
};

struct file *last_file;

long second_argument(long skip, const file_t *file)
{
	return file->position;
}

long through_a_load(struct file *file)
{
	return file->inode->number;
}

struct file *find_file(void)
{
	return last_file;
}

const void *from_a_call(void)
{
	return find_file()->inode;
}

const void *across_a_call(struct file *file)
{
	find_file();
	return file->inode;
}

void *nested(struct inode *inode)
{
	return inode->link.previous;
}

long in_an_array(struct inode *inode, long index)
{
	return inode->blocks[index];
}

long in_a_union(struct inode *inode)
{
	return inode->size;
}

int in_bits(struct inode *inode)
{
	return inode->uses;
}

long around_a_loop(struct link *link)
{
	long count = 0;

	for (; link; link = link->next)
		count++;
	return count;
}

long in_the_container(struct link *link)
{
	return ((struct inode *)((char *)link - __builtin_offsetof(struct inode, link)))->number;
}

long of_either_type(struct file *file, struct inode *inode, int which)
{
	long *first = which ? &file->position : &inode->number;

	__asm__("" : "+r"(first));
	return *first;
}

long after_a_struct(struct range range, struct file *file, struct inode *inode)
{
	return file->position;
}
