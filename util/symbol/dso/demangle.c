#include "util/symbol/dso/demangle.h"

#include <ctype.h>
/* Distributions differ on where libiberty's headers go. */
#if __has_include(<libiberty/demangle.h>)
#include <libiberty/demangle.h>
#else
#include <demangle.h>
#endif
#include <setjmp.h>
#include <string.h>

#undef ARRAY_SIZE /* libiberty has its own */
#include "util/base/text.h"

#define MAX_DEMANGLED	  16384
#define MAX_BINDER_DIGITS 3
#define HASH_DIGITS	  16

struct demangled {
	jmp_buf too_long;
	size_t length;
	char text[MAX_DEMANGLED];
};

typedef int demangler_fn(const char *name, int options, demangle_callbackref add, void *context);

/* Back references let a short name expand without end, and a jump is the only way to stop that. */
static void add_text(const char *text, size_t length, void *context)
{
	struct demangled *out = context;

	/* An empty Rust identifier comes as NULL. */
	if (!length)
		return;
	if (length >= sizeof(out->text) - out->length)
		longjmp(out->too_long, 1);
	memcpy(out->text + out->length, text, length);
	out->length += length;
}

static bool run(demangler_fn *demangler, const char *name, struct demangled *out)
{
	out->length = 0;
	if (setjmp(out->too_long))
		return false;
	if (!demangler(name, DMGL_NO_OPTS, add_text, out))
		return false;
	out->text[out->length] = '\0';
	return out->length > 0;
}

/*
 * libiberty loops once for each lifetime that a Rust binder (FG or DG, a count in base 62, "_")
 * declares, even where it prints nothing. The rare identifier that looks like one stays mangled.
 */
static bool has_huge_binder(const char *name)
{
	for (const char *at = strchr(name, 'G'); at; at = strchr(at + 1, 'G')) {
		size_t digits = 0;

		if (at[-1] != 'F' && at[-1] != 'D')
			continue;
		while (isalnum((unsigned char)at[1 + digits]))
			digits++;
		if (digits > MAX_BINDER_DIGITS && at[1 + digits] == '_')
			return true;
	}
	return false;
}

/* Rust's legacy names are C++ ones whose last part is "h" and sixteen hexadecimal digits. */
enum language mangled_language(const char *name)
{
	if (!text_starts_with(name, "_Z"))
		return text_starts_with(name, "_R") && isupper((unsigned char)name[2]) ?
			       LANGUAGE_RUST :
			       LANGUAGE_UNKNOWN;
	for (const char *at = name; (at = strstr(at, "17h")); at++)
		if (strspn(at + 3, "0123456789abcdef") == HASH_DIGITS &&
		    at[3 + HASH_DIGITS] == 'E' && strchr(".", at[4 + HASH_DIGITS]))
			return LANGUAGE_RUST;
	return LANGUAGE_CXX;
}

char *demangle(const char *name)
{
	struct demangled out;

	if (!text_starts_with(name, "_Z") &&
	    (!text_starts_with(name, "_R") || has_huge_binder(name)))
		return NULL;
	/* Rust's legacy names are valid C++ ones too. */
	if (!run(rust_demangle_callback, name, &out) &&
	    !run(cplus_demangle_v3_callback, name, &out))
		return NULL;
	/* Offsets into a function's cold part do not count from the function's start. */
	return must_format("%s%s", out.text, strstr(name, ".cold") ? ".cold" : "");
}
