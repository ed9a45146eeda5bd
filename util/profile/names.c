#include "util/profile/names.h"

#include <ctype.h>
#include <string.h>

#include "util/base/set.h"
#include "util/base/text.h"

#define DIGITS "0123456789"

static void cut_offset(char *name)
{
	char *plus = strrchr(name, '+');

	if (plus && plus != name && text_starts_with(plus, "+0x") && plus[3] &&
	    !plus[3 + strspn(plus + 3, "0123456789abcdef")])
		*plus = '\0';
}

/* The length of the name without a final ".123". */
static size_t without_number(const char *name)
{
	size_t length = strlen(name), end = length;

	while (end && isdigit((unsigned char)name[end - 1]))
		end--;
	return end > 1 && end < length && name[end - 1] == '.' ? end - 1 : length;
}

static bool cut_suffix(char *name)
{
	static const char *const suffixes[] = {
		".isra",     ".constprop",  ".cold",   ".part",	       ".llvm",
		".lto_priv", ".localalias", ".__uniq", ".specialized",
	};
	size_t end = without_number(name);

	array_for_each(suffix, suffixes) {
		size_t length = strlen(*suffix);

		if (end > length && memcmp(name + end - length, *suffix, length) == 0) {
			name[end - length] = '\0';
			return true;
		}
	}
	return false;
}

void name_cut_suffixes(char *name)
{
	/* How a demangler shows the same suffixes. */
	char *clone = strstr(name, " [clone .");

	if (clone)
		*clone = '\0';
	cut_offset(name);
	while (cut_suffix(name))
		;
}

char *name_of_function(const char *name)
{
	char *function = must_strdup(name);

	name_cut_suffixes(function);
	return function;
}

void name_cut_number(char *name)
{
	name[without_number(name)] = '\0';
}

uint64_t name_stem_hash(const char *function)
{
	const char *stem = function;
	int depth = 0;

	for (const char *at = function; *at; at++) {
		depth += !!strchr("<({", *at) - !!strchr(">)}", *at);
		if (!depth && at[0] == ':' && at[1] == ':')
			stem = at + 2;
	}
	return hash_bytes(0, stem, strcspn(stem, "<(. "));
}

/* How many digits at that place number a lambda, a closure, an OpenMP region or the like. */
static size_t ordinal_length(const char *name, const char *at)
{
	/* Those of GCC and Rust, of Clang, of Go, of OpenMP, and of Java. */
	static const char *const prefixes[] = {
		"#",	      "$_",	   "'lambda",	     ".func",		".gowrap",
		".deferwrap", "._omp_fn.", ".omp_outlined.", ".omp_outlined..", "$",
	};
	size_t digits = strspn(at, DIGITS), before = (size_t)(at - name);

	if (digits)
		array_for_each(prefix, prefixes)
			if (before >= strlen(*prefix) &&
			    text_starts_with(at - strlen(*prefix), *prefix))
				return digits;
	return 0;
}

char *name_without_ordinals(const char *name)
{
	/* Clang gives the first lambda of an inline function no number. */
	bool has_any = strstr(name, "'lambda'");
	char *rest, *out;

	if (!has_any && !strpbrk(name, "#$'."))
		return NULL;
	out = rest = must_strdup(name);
	for (const char *at = name; *at;) {
		size_t digits = ordinal_length(name, at);

		has_any |= digits > 0;
		at += digits;
		if (!digits)
			*out++ = *at++;
	}
	*out = '\0';
	if (has_any)
		return rest;
	free(rest);
	return NULL;
}

char *name_without_parameters(const char *name)
{
	const char *at = name + strlen(name);
	int depth = 0;

	if (text_ends_with(name, ") const"))
		at -= strlen(" const");
	if (at == name || at[-1] != ')')
		return must_strdup(name);
	do {
		at--;
		depth += (*at == ')') - (*at == '(');
	} while (depth && at > name);
	return must(strndup(name, (size_t)(at - name)));
}

char *name_of_file(const char *path, bool with_directory)
{
	const char *file = basename(path), *start = file, *suffix = strstr(file, ".so"),
		   *end = suffix;

	if (with_directory && start > path)
		for (start--; start > path && start[-1] != '/';)
			start--;
	if (!suffix)
		return must_strdup(start);
	while (end > file && strchr(DIGITS ".", end[-1]))
		end--;
	end = end > file && end < suffix && end[-1] == '-' ? end - 1 : suffix;
	return must_format("%.*s.so", (int)(end - start), start);
}
