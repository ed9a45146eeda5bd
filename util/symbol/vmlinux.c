#include "util/symbol/vmlinux.h"

#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <string.h>
#include <unistd.h>

static void add_symbol(struct ksyms *ksyms, Elf *elf, const GElf_Sym *symbol, const char *name)
{
	int type = GELF_ST_TYPE(symbol->st_info);
	GElf_Shdr section;

	if (!*name || strchr(".$", *name) || !symbol->st_value || type == STT_SECTION ||
	    type == STT_FILE || symbol->st_shndx == SHN_UNDEF ||
	    symbol->st_shndx >= SHN_LORESERVE ||
	    !gelf_getshdr(elf_getscn(elf, symbol->st_shndx), &section) ||
	    !(section.sh_flags & SHF_ALLOC))
		return;
	vec_push(&ksyms->symbols,
		 (struct ksym){
			 .start = symbol->st_value,
			 .end = symbol->st_size ? symbol->st_value + symbol->st_size : 0,
			 .name = name,
			 .is_code = section.sh_flags & SHF_EXECINSTR,
			 .is_global = GELF_ST_BIND(symbol->st_info) == STB_GLOBAL,
		 });
}

static void add_table(struct ksyms *ksyms, Elf *elf, Elf_Scn *table, const GElf_Shdr *header)
{
	Elf_Data *symbols = elf_getdata(table, NULL);
	Elf_Data *strings = elf_getdata(elf_getscn(elf, header->sh_link), NULL);
	GElf_Sym symbol;
	char *names;

	if (!symbols || !strings || !strings->d_buf)
		return;
	names = must_alloc(strings->d_size + 1, 1);
	memcpy(names, strings->d_buf, strings->d_size);
	vec_push(&ksyms->storage, names);
	for (int i = 0; gelf_getsym(symbols, i, &symbol); i++)
		if (symbol.st_name < strings->d_size)
			add_symbol(ksyms, elf, &symbol, names + symbol.st_name);
}

static enum status read_image(struct ksyms *ksyms, Elf *elf, const char *path,
			      struct build_id *build_id)
{
	GElf_Shdr header;

	if (!elf || elf_kind(elf) != ELF_K_ELF)
		return fail_cannot(
			"'%s' is not an ELF file: --vmlinux takes the uncompressed kernel from its debug package, not vmlinuz",
			path);
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, &header) && header.sh_type == SHT_SYMTAB)
			add_table(ksyms, elf, section, &header);
	if (ksyms_empty(ksyms))
		return fail_cannot(
			"'%s' has no symbols: it is stripped or cut short; use the vmlinux from the kernel's debug package",
			path);
	*build_id = build_id_of_elf(elf);
	return STATUS_OK;
}

enum status vmlinux_read(struct ksyms *ksyms, const char *path, struct build_id *build_id)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	enum status status;
	Elf *elf;

	if (fd < 0)
		return fail_cannot("cannot read '%s': %s; check the path given to --vmlinux", path,
				   strerror(errno));
	elf = elf_version(EV_CURRENT) == EV_NONE ? NULL : elf_begin(fd, ELF_C_READ, NULL);
	status = read_image(ksyms, elf, path, build_id);
	elf_end(elf);
	close(fd);
	return status;
}

enum status vmlinux_check_build(const char *path, const struct build_id *found,
				const struct build_id *wanted, const char *kernel)
{
	if (!*found->text || !*wanted->text || strcmp(found->text, wanted->text) == 0)
		return STATUS_OK;
	return fail_cannot("'%s' has build id %s, and %s has %s: give --vmlinux that very build",
			   path, found->text, kernel, wanted->text);
}
