#include "util/perfdata/kernel.h"

#include <sys/utsname.h>

#include "util/base/macros.h"
#include "util/base/text.h"
#include "util/symbol/kallsyms.h"
#include "util/symbol/vmlinux.h"

#define MAX_MODULES 4096

/* perf gives "[name]" or the module's file, and kallsyms has "[name]" with no dashes. */
static char *module_name(const char *path)
{
	const char *file = basename(path) + (*path == '[');
	char *name = must_format("[%.*s]", (int)strcspn(file, ".]"), file);

	for (char *dash = name; (dash = strchr(dash, '-'));)
		*dash = '_';
	return name;
}

void kernel_note_mapping(struct recording *recording, const struct map_event *event,
			 const char *path)
{
	struct kernel_mapping mapping = { NULL, event->start, event->size, event->offset };

	if (!text_starts_with(path, PERF_KERNEL_NAME)) {
		if (*path && recording->modules.nr < MAX_MODULES) {
			mapping.name = module_name(path);
			vec_push(&recording->modules, mapping);
		}
		return;
	}
	if (*event->build_id.text)
		recording->kernel_build = event->build_id;
	/* A perf that could not see the kernel's addresses writes zeros. */
	if (recording->kernel.name || !event->offset)
		return;
	mapping.name = must_strdup(path + strlen(PERF_KERNEL_NAME));
	recording->kernel = mapping;
}

char *perf_cache_path(const char *build_id, const char *file)
{
	const char *given = getenv("PERF_BUILDID_DIR"), *home = getenv("HOME");

	if ((!given && !home) || strlen(build_id) < 2)
		return NULL;
	if (strcmp(file, "kallsyms") == 0)
		return must_format("%s%s/" PERF_KERNEL_NAME "/%s/%s", given ?: home,
				   given ? "" : "/.debug", build_id, file);
	return must_format("%s%s/.build-id/%.2s/%s/%s", given ?: home, given ? "" : "/.debug",
			   build_id, build_id + 2, file);
}

/* perf's mapping ends at one of these, depending on its version. */
static bool has_same_size(const struct recording *recording, const struct ksyms *ksyms)
{
	static const char *const ends[] = { "_etext", "_edata" };
	const struct kernel_mapping *kernel = &recording->kernel;
	uint64_t placed = kernel->name ? ksyms_address_of(ksyms, kernel->name, NULL) : 0;

	array_for_each(end, ends)
		if (placed && ksyms_address_of(ksyms, *end, NULL) - placed ==
				      kernel->start + kernel->size - kernel->symbol_address)
			return true;
	return false;
}

/* Modules go wherever there is room, so their symbols hold only if they were there then too. */
static bool module_stayed(const struct recording *recording, const struct ksyms *ksyms,
			  const struct ksym *symbol)
{
	vec_for_each(module, &recording->modules) {
		if (strcmp(module->name, symbol->module) != 0)
			continue;
		vec_for_each(other, &ksyms->symbols)
			if (other->module && other->start - module->start < SMALLEST_PAGE &&
			    strcmp(other->module, module->name) == 0)
				return true;
	}
	return false;
}

static void drop_moved_modules(const struct recording *recording, struct ksyms *ksyms)
{
	AUTO_FREE bool *keep = must_alloc(ksyms->symbols.nr + 1, sizeof(*keep));
	struct ksym *symbols = ksyms->symbols.items;

	for (size_t i = 0; i < ksyms->symbols.nr; i++) {
		if (i && text_compare(symbols[i].module, symbols[i - 1].module) == 0)
			keep[i] = keep[i - 1];
		else
			keep[i] =
				!symbols[i].module || module_stayed(recording, ksyms, &symbols[i]);
	}
	vec_keep(&ksyms->symbols, symbol, keep[symbol - symbols]);
}

/* Moves the symbols to where the kernel was. Returns NULL, or why they cannot be used. */
static const char *fit(const struct recording *recording, struct ksyms *ksyms, bool same_build,
		       uint64_t ip)
{
	const struct kernel_mapping *kernel = &recording->kernel;
	uint64_t placed = kernel->name ? ksyms_address_of(ksyms, kernel->name, NULL) : 0;
	/* A perf that finds no end to the kernel, as 6.1 does on arm64, maps the rest of memory. */
	bool by_place_alone =
		kernel->name && !same_build && kernel->start + kernel->size == UINT64_MAX;

	if (ksyms_empty(ksyms))
		return "it has no addresses, which only CAP_SYSLOG may see";
	if (kernel->name &&
	    (!placed || (!same_build && !by_place_alone && !has_same_size(recording, ksyms))))
		return "it is of another build";
	if (by_place_alone && placed != kernel->symbol_address)
		return "it is of another boot, and the recording has no build id to match it by";
	if (kernel->name && placed != kernel->symbol_address)
		ksyms_relocate(ksyms, kernel->symbol_address - placed);
	else
		drop_moved_modules(recording, ksyms);
	if (ksyms_finish(ksyms))
		return "it lacks the markers that tell lock functions from their callers";
	if (ksyms_is_lock_code(ksyms, ip - 1) ||
	    ksym_is_tracing_code(ksyms_function_at(ksyms, ip - 1)))
		return NULL;
	/* KASLR moves the kernel by more than its lock functions take up. */
	if (!kernel->name)
		return "the recording does not say where the kernel was loaded, and it was elsewhere";
	return by_place_alone && ip ? "it is of another build" : NULL;
}

static enum status load_given(const struct recording *recording, const struct request *request,
			      uint64_t ip, struct ksyms *ksyms, char **problem)
{
	const struct build_id *wanted = &recording->kernel_build;
	const char *vmlinux = request_vmlinux(request, wanted->text),
		   *path = vmlinux ?: request->kallsyms;
	AUTO_FREE char *kernel = must_format("the kernel of %s", recording->name);
	struct build_id build = { "" };
	const char *misfit;
	enum status status = vmlinux ? vmlinux_read(ksyms, path, &build) :
				       kallsyms_read_given(ksyms, path, NULL);

	status = status ?: vmlinux_check_build(path, &build, wanted, kernel);
	if (status)
		return status;
	misfit = fit(recording, ksyms, *build.text && *wanted->text, ip);
	if (misfit && recording->kernel.name && !ksyms_empty(ksyms))
		return fail_cannot("'%s' does not describe %s: %s", path, kernel, misfit);
	if (misfit)
		*problem = must_format("'%s' cannot be used: %s", path, misfit);
	return STATUS_OK;
}

/* Returns NULL, or why the table is left empty. */
static const char *try_kallsyms(const struct recording *recording, const char *path, uint64_t ip,
				struct ksyms *ksyms)
{
	struct kallsyms_summary summary;
	const char *misfit = "it cannot be read";

	if (path && !kallsyms_read(ksyms, path, false, &summary))
		misfit = fit(recording, ksyms, *recording->kernel_build.text, ip);
	if (misfit)
		ksyms_clear(ksyms);
	return misfit;
}

/* Without a build id, the size of the kernel's text has to confirm this. */
static bool may_be_running(const struct recording *recording)
{
	struct utsname system;

	if (*recording->kernel_build.text)
		return strcmp(recording->kernel_build.text, build_id_of_running_kernel().text) == 0;
	return recording->kernel.name && uname(&system) == 0 &&
	       strcmp(recording->arch ?: system.machine, system.machine) == 0 &&
	       strcmp(recording->release ?: system.release, system.release) == 0;
}

bool kernel_is_running(const struct recording *recording)
{
	struct ksyms *ksyms = ksyms_new();
	bool running =
		may_be_running(recording) && (*recording->kernel_build.text ||
					      !try_kallsyms(recording, PROC_KALLSYMS, 0, ksyms));

	ksyms_free(ksyms);
	return running;
}

enum status kernel_load_symbols(const struct recording *recording, const struct request *request,
				uint64_t ip, struct ksyms *ksyms, char **problem)
{
	AUTO_FREE char *cached = perf_cache_path(recording->kernel_build.text, "kallsyms");
	enum status status = STATUS_OK;
	const char *misfit = NULL;

	*problem = NULL;
	if (request_vmlinux(request, recording->kernel_build.text) || request->kallsyms) {
		status = load_given(recording, request, ip, ksyms, problem);
		if (status || *problem)
			ksyms_clear(ksyms);
		return status;
	}
	/* The running kernel first: the cache has the modules of whichever boot filled it. */
	if (may_be_running(recording) &&
	    !(misfit = try_kallsyms(recording, PROC_KALLSYMS, ip, ksyms)))
		return STATUS_OK;
	if (!try_kallsyms(recording, cached, ip, ksyms))
		return STATUS_OK;
	if (misfit)
		*problem = must_format("%s cannot be used: %s; give --kallsyms or --vmlinux",
				       PROC_KALLSYMS, misfit);
	else
		*problem = must_format(
			"%s is not known to be from the running kernel: give --kallsyms or --vmlinux for %s",
			recording->name, recording->release ?: "its own");
	return STATUS_OK;
}
