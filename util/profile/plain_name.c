#include "util/profile/plain_name.h"

#include "util/base/text.h"

#define GAP "..."

/* Whether the bracket there is part of an operator's name, or of an arrow. */
static bool is_operator(const char *name, const char *at)
{
	const size_t length = strlen("operator");

	if (*at == '>' && at > name && at[-1] == '-')
		return true;
	for (int signs = 0; at > name && signs < 2 && strchr("<>=", at[-1]); signs++)
		at--;
	return (size_t)(at - name) >= length && text_starts_with(at - length, "operator");
}

/* Replaces each outermost list of template arguments by a text. */
static char *without_arguments(const char *name, const char *instead)
{
	char *result = must_alloc(strlen(name) * (strlen(instead) + 1) + 1, 1), *out = result;
	size_t depth = 0;

	for (const char *at = name; *at; at++) {
		bool is_bracket = strchr("<>", *at) && !is_operator(name, at);

		if (is_bracket && *at == '<' && !depth++)
			out = stpcpy(out, instead);
		else if (is_bracket && *at == '>' && depth)
			depth--;
		else if (!depth)
			*out++ = *at;
	}
	return result;
}

/* In Rust, a method of a type is "<Type>::method", or "<&mut Type as Trait>::method". */
static char *without_type_brackets(const char *name)
{
	static const char *const qualifiers[] = { "mut ", "dyn " };
	const char *type = name + strspn(name, "<&"), *end = NULL, *at;
	size_t depth = 1;

	if (*name != '<')
		return must_strdup(name);
	array_for_each(qualifier, qualifiers)
		type += text_starts_with(type, *qualifier) ? strlen(*qualifier) : 0;
	for (at = name + 1; *at && depth; at++) {
		depth += *at == '<';
		depth -= *at == '>' && at[-1] != '-';
		if (!end && at >= type && (!depth || text_starts_with(at, " as ")))
			end = at;
	}
	return end ? must_format("%.*s%s", (int)(end - type), type, at) : must_strdup(name);
}

/* A JVM's perf map gives a method's result and parameters. Returns whether this is such a name. */
static bool cut_java_signature(char *name)
{
	char *open = strchr(name, '('), *space = strchr(name, ' ');

	if (!open || !space || space > open || strstr(name, "::") || !strchr(space, '.'))
		return false;
	memmove(name, space + 1, (size_t)(open - space - 1));
	name[open - space - 1] = '\0';
	return true;
}

static void cut_out(char *name, const char *part)
{
	char *at = strstr(name, part);

	if (at)
		memmove(at, at + strlen(part), strlen(at + strlen(part)) + 1);
}

char *name_plain(const char *name)
{
	static const char *const versions[] = { "__1::", "__2::", "__ndk1::", "_V2::",
						"__cxx11::" };
	static const char *const suffixes[] = { ".cold",       ".part.",     ".isra.",
						".constprop.", ".lto_priv.", ".llvm.",
						".abi0",       "[abi:",	     "@" };
	AUTO_FREE char *owned = NULL;
	char *plain;

	if (!strpbrk(name, "<:.[@"))
		return must_strdup(name);
	owned = without_type_brackets(name);
	plain = without_arguments(owned, "");
	if (cut_java_signature(plain))
		return plain;
	array_for_each(version, versions)
		cut_out(plain, *version);
	/* Rust writes a function's own arguments as "f::<T>". */
	if (text_ends_with(plain, "::"))
		plain[strlen(plain) - strlen("::")] = '\0';
	array_for_each(suffix, suffixes) {
		char *at = strstr(plain, *suffix);

		if (at && at > plain)
			*at = '\0';
	}
	return plain;
}

/* What follows the first scope, or NULL. Brackets, as in "{lambda(a::B)#1}", hide their scopes. */
static const char *after_scope(const char *name, const char *separator)
{
	size_t depth = 0;

	for (; *name; name++) {
		depth += *name == '(' || *name == '{';
		depth -= depth && (*name == ')' || *name == '}');
		if (!depth && text_starts_with(name, separator))
			return name + strlen(separator);
	}
	return NULL;
}

/* Skips that many characters. */
static const char *advance(const char *text, size_t count)
{
	for (; *text && count; count--)
		while ((*++text & 0xc0) == 0x80)
			;
	return text;
}

static char *without_middle(const char *name, size_t width)
{
	size_t kept = width - MIN(width, strlen(GAP)), head = (kept + 1) / 2;

	if (text_width(name) <= width)
		return must_strdup(name);
	return must_format("%.*s" GAP "%s", (int)(advance(name, head) - name), name,
			   advance(name, text_width(name) - (kept - head)));
}

char *name_fitted(const char *name, size_t width)
{
	const char *plus = strrchr(name, '+'), *separator = "::", *rest, *next;
	const char *offset = plus && text_starts_with(plus, "+0x") ? plus : "";
	AUTO_FREE char *function = must(strndup(name, strlen(name) - strlen(offset)));
	AUTO_FREE char *owned = without_type_brackets(function);
	AUTO_FREE char *brief = without_arguments(owned, "<>");
	AUTO_FREE char *last = NULL;
	size_t room = width - MIN(width, strlen(offset));

	if (cut_java_signature(brief))
		separator = ".";
	else if (!strpbrk(name, "<:"))
		return must_strdup(name);
	if (text_width(name) <= width)
		return must_strdup(name);
	if (text_width(brief) <= room)
		return must_format("%s%s", brief, offset);
	for (rest = brief; (next = after_scope(rest, separator)); rest = next)
		if (text_width(next) + strlen(GAP) <= room)
			return must_format(GAP "%s%s", next, offset);
	last = without_middle(rest, room);
	return must_format("%s%s", last, offset);
}
