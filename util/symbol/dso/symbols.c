/* The functions and variables of a file's symbol tables, and those of its debug file. */
#include <string.h>

#include "util/base/text.h"
#include "util/symbol/dso/demangle.h"
#include "util/symbol/dso/go/table.h"
#include "util/symbol/dso/lines/spans.h"

#define MAX_NAME 16384

struct symbol {
	uint64_t address;
	uint64_t size;
	const char *name; /* in libelf's copy of the string table */
	char *demangled;
	uint32_t obscurity;
	bool tried_demangling;
	bool has_no_size; /* so `size` is only as far as it can reach */
};

struct table {
	VEC_MEMBERS(struct symbol);
	struct spans spans;
};

struct symbols {
	struct table functions;
	struct table variables;
	enum missing problem;
	struct symbols *earlier; /* from before there was a debug file */
};

/* Of several aliases, people know the exported one, with the fewest underscores, and shortest. */
static uint32_t obscurity_of(const GElf_Sym *entry, const char *name, size_t length)
{
	size_t underscores = MIN(strspn(name, "_"), 7);
	size_t rank = GELF_ST_BIND(entry->st_info) == STB_LOCAL;

	rank = rank * 2 + text_starts_with(name, "__GI_");
	rank = rank * 8 + underscores;
	return (uint32_t)(rank * MAX_NAME + length);
}

/*
 * The C library's assembly, whose names start with an underscore, often gives a function no size.
 * It can then reach the end of its section, unless static functions may be in between, unseen. A
 * table that has those lists them before the global ones.
 */
static uint64_t reach_of(Elf *elf, const GElf_Sym *entry)
{
	Elf_Scn *section = elf_getscn(elf, entry->st_shndx);
	GElf_Shdr header;

	if (!section || !gelf_getshdr(section, &header) ||
	    entry->st_value - header.sh_addr >= header.sh_size)
		return 0;
	return header.sh_addr + header.sh_size - entry->st_value;
}

/* `elf` is NULL unless the table has static functions. */
static void add_symbol(struct symbols *symbols, Elf *elf, const GElf_Sym *entry, const char *name)
{
	bool has_no_size = !entry->st_size && elf && name[0] == '_' &&
			   GELF_ST_TYPE(entry->st_info) == STT_FUNC;
	int type = GELF_ST_TYPE(entry->st_info);
	struct table *table = type == STT_OBJECT ? &symbols->variables : &symbols->functions;
	size_t length;

	if ((type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_OBJECT) ||
	    entry->st_shndx == SHN_UNDEF || entry->st_shndx == SHN_ABS || table->nr >= MAX_SPANS)
		return;
	length = strnlen(name, MAX_NAME);
	if (length && length < MAX_NAME)
		vec_push(table, (struct symbol){ .address = entry->st_value,
						 .size = has_no_size ? reach_of(elf, entry) :
								       entry->st_size,
						 .has_no_size = has_no_size,
						 .name = name,
						 .obscurity = obscurity_of(entry, name, length) });
}

/* A string table that is sure to end in a NUL, with each name cut off before its @VERSION. */
static Elf_Data *read_names(Elf *elf, size_t index)
{
	Elf_Scn *section = elf_getscn(elf, index);
	GElf_Shdr header;
	Elf_Data *data;
	char *end;

	if (!section || !gelf_getshdr(section, &header) || header.sh_type != SHT_STRTAB ||
	    header.sh_flags & SHF_COMPRESSED)
		return NULL;
	data = elf_getdata(section, NULL);
	if (!data || !data->d_buf || !data->d_size)
		return NULL;
	end = (char *)data->d_buf + data->d_size - 1;
	for (char *at = data->d_buf; (at = memchr(at, '@', (size_t)(end - at)));)
		*at = '\0';
	return *end ? NULL : data;
}

static void read_table(struct symbols *symbols, Elf *elf, GElf_Word type)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		Elf_Data *entries, *names;
		GElf_Shdr header;
		bool has_statics = false;
		GElf_Sym entry;

		if (!gelf_getshdr(section, &header) || header.sh_type != type)
			continue;
		entries = elf_getdata(section, NULL);
		names = read_names(elf, header.sh_link);
		if (header.sh_flags & SHF_COMPRESSED)
			symbols->problem = MISSING_COMPRESSION;
		else if (!entries || !names)
			symbols->problem = MISSING_DAMAGED;
		for (int i = 0; entries && names && gelf_getsym(entries, i, &entry); i++) {
			has_statics |= type == SHT_SYMTAB && entry.st_size &&
				       entry.st_info == GELF_ST_INFO(STB_LOCAL, STT_FUNC);
			if (entry.st_name < names->d_size)
				add_symbol(symbols, has_statics ? elf : NULL, &entry,
					   (char *)names->d_buf + entry.st_name);
		}
		return;
	}
}

/* Adds nothing if the file cannot be read as it was. */
static void read_tables(struct symbols *symbols, struct image *image)
{
	size_t functions = symbols->functions.nr, variables = symbols->variables.nr;

	if (file_begin(image->file)) {
		read_table(symbols, image->elf, SHT_SYMTAB);
		read_table(symbols, image->elf, SHT_DYNSYM);
		if (file_end(image->file))
			return;
	}
	symbols->problem = MISSING_FILE;
	symbols->functions.nr = functions;
	symbols->variables.nr = variables;
}

/* The later of two symbols wins where both cover an address: the inner one, or the better alias. */
static int compare_symbols(const void *left, const void *right)
{
	const struct symbol *a = left, *b = right;

	if (a->address != b->address)
		return COMPARE(a->address, b->address);
	if (a->has_no_size != b->has_no_size)
		return COMPARE(b->has_no_size, a->has_no_size);
	if (a->size != b->size)
		return COMPARE(b->size, a->size);
	return COMPARE(b->obscurity, a->obscurity) ?: strcmp(b->name, a->name);
}

/* A symbol with no size stops at the next, and gives way to any with a size that it starts in. */
static void limit_reaches(struct table *table)
{
	uint64_t next = UINT64_MAX, covered_to = 0;

	for (size_t i = table->nr; i--;) {
		struct symbol *symbol = &table->items[i];

		if (i + 1 < table->nr && (symbol[1].address > symbol->address ||
					  (symbol[1].size && !symbol[1].has_no_size)))
			next = symbol[1].address;
		if (symbol->has_no_size)
			symbol->size = MIN(symbol->size, next - symbol->address);
	}
	vec_for_each(symbol, table) {
		if (!symbol->has_no_size)
			covered_to = MAX(covered_to, symbol->address + symbol->size);
		else if (symbol->address < covered_to)
			symbol->size = 0;
	}
}

static void index_table(struct table *table)
{
	vec_sort(table, compare_symbols);
	limit_reaches(table);
	vec_keep(table, symbol,
		 symbol + 1 == table->items + table->nr || compare_symbols(symbol, symbol + 1));
	vec_for_each(symbol, table)
		spans_add(&table->spans, symbol->address, symbol->address + symbol->size,
			  (size_t)(symbol - table->items));
	spans_index(&table->spans);
}

static bool has_symtab(const struct image *image)
{
	return image->has_symtab || (image->debug_file && image->debug_file->has_symtab);
}

static struct symbols *symbols_of(struct image *image)
{
	struct symbols *symbols;

	if (image->symbols)
		return image->symbols;
	symbols = image->symbols = must_alloc(1, sizeof(*symbols));
	read_tables(symbols, image);
	if (image_debug_file(image))
		read_tables(symbols, image->debug_file);
	if (!has_symtab(image)) {
		symbols->problem = image_read_mini(image) ?: symbols->problem;
		if (image_of(image->mini))
			read_tables(symbols, image->mini->image);
	}
	index_table(&symbols->functions);
	index_table(&symbols->variables);
	return symbols;
}

void image_read_symbols(struct image *image)
{
	symbols_of(image);
	go_table_of(image);
}

void image_read_symbols_again(struct image *image)
{
	struct symbols *earlier = image->symbols;

	image->symbols = NULL;
	symbols_of(image)->earlier = earlier;
}

enum missing image_why_no_name(struct image *image)
{
	if (symbols_of(image)->problem)
		return image->symbols->problem;
	if (has_symtab(image))
		return MISSING_SYMBOL;
	return image->has_lost_sections || go_table_of(image)->is_damaged ? MISSING_DAMAGED :
									    MISSING_STRIPPED;
}

/* Go's table tells its functions from C's. Without one, as before Go 1.18, a package's dot does. */
static enum language language_of(struct image *image, const char *name)
{
	if (image->is_go && !go_table_of(image)->bytes && name[0] != '_' && strchr(name, '.'))
		return LANGUAGE_GO;
	return mangled_language(name);
}

static struct dso_symbol symbol_at(struct image *image, struct table *table, uint64_t address)
{
	size_t index = spans_find(&table->spans, address);
	struct symbol *symbol = index < table->nr ? &table->items[index] : NULL;

	/* An unwind entry that starts later shows a function that has no symbol. */
	if (!symbol || (symbol->has_no_size && image_frame_start(image, address) > symbol->address))
		return (struct dso_symbol){ 0 };
	if (!symbol->tried_demangling)
		symbol->demangled = demangle(symbol->name);
	symbol->tried_demangling = true;
	return (struct dso_symbol){ symbol->demangled ?: symbol->name, symbol->address,
				    symbol->size, language_of(image, symbol->name) };
}

/* Go's own table comes first, so that stripping a program changes none of its names. */
struct dso_symbol image_function_at(struct image *image, uint64_t address)
{
	struct dso_symbol symbol = go_symbol_at(image, address);

	return symbol.name ? symbol : symbol_at(image, &symbols_of(image)->functions, address);
}

struct dso_symbol image_variable_at(struct image *image, uint64_t address)
{
	return symbol_at(image, &symbols_of(image)->variables, address);
}

struct dso_symbol image_symbol_named(struct image *image, const char *name)
{
	const struct table *tables[] = { &symbols_of(image)->functions,
					 &symbols_of(image)->variables };

	array_for_each(table, tables)
		vec_for_each(symbol, *table)
			if (strcmp(symbol->name, name) == 0)
				return (struct dso_symbol){ symbol->name, symbol->address,
							    symbol->size, LANGUAGE_UNKNOWN };
	return (struct dso_symbol){ 0 };
}

void image_for_each_function(struct image *image, void (*visit)(struct dso_symbol, void *),
			     void *context)
{
	const struct table *functions = &symbols_of(image)->functions;

	vec_for_each(symbol, functions)
		visit((struct dso_symbol){ symbol->name, symbol->address, symbol->size,
					   LANGUAGE_UNKNOWN },
		      context);
}

static void free_table(struct table *table)
{
	vec_for_each(symbol, table)
		free(symbol->demangled);
	vec_free(table);
	spans_free(&table->spans);
}

void symbols_free(struct symbols *symbols)
{
	while (symbols) {
		struct symbols *earlier = symbols->earlier;

		free_table(&symbols->functions);
		free_table(&symbols->variables);
		free(symbols);
		symbols = earlier;
	}
}
