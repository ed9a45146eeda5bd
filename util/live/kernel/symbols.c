#include "util/live/kernel/symbols.h"

#include <string.h>

#include "util/base/file.h"
#include "util/base/text.h"
#include "util/probe/probe.h"
#include "util/symbol/kallsyms.h"
#include "util/symbol/vmlinux.h"

#define MODULES_MAX_BYTES (16U << 20)
/* KASLR moves the kernel by a multiple of this on every architecture. */
#define KERNEL_ALIGNMENT 65536

/* Each module's name, size and address, without the use counts that change all the time. */
static char *list_modules(void)
{
	AUTO_FREE char *text = file_read("/proc/modules", MODULES_MAX_BYTES, NULL);
	char *list = must_strdup(""), *rest = text;

	while (rest) {
		char *line = strsep(&rest, "\n");
		const char *address = strstr(line, " 0x") ?: "";
		const char *name = strsep(&line, " "), *size = strsep(&line, " ");
		AUTO_FREE char *item = must_format("%s %s%s", name, size ?: "", address);

		text_append(&list, "\n", item);
	}
	return list;
}

/* Without them, frames in modules are shown as addresses, which is all that can be done. */
static void add_running_modules(struct ksyms *ksyms)
{
	struct kallsyms_summary summary;

	if (kallsyms_read(ksyms, PROC_KALLSYMS, true, &summary))
		log_verbose("cannot read %s: frames in modules have no names", PROC_KALLSYMS);
}

/* Moves symbols from a file to where KASLR has put the running kernel. */
static enum status fit_to_running_kernel(struct ksyms *ksyms, const char *path, bool has_modules)
{
	uint64_t in_file = ksyms_address_of(ksyms, PROBE_KNOWN_FUNCTION, NULL), running = 0;
	enum status status = probe_known_function(&running);

	if (status)
		return status;
	if (!in_file || (running - in_file) % KERNEL_ALIGNMENT)
		return fail_cannot(
			"'%s' does not describe the running kernel: give the whole file of that very build",
			path);
	if (running != in_file || !has_modules) {
		ksyms_relocate(ksyms, running - in_file);
		add_running_modules(ksyms);
	}
	return STATUS_OK;
}

static enum status load_vmlinux(struct ksyms *ksyms, const char *path)
{
	struct build_id in_file, running = build_id_of_running_kernel();
	enum status status = vmlinux_read(ksyms, path, &in_file);

	status = status ?: vmlinux_check_build(path, &in_file, &running, "the running kernel");
	return status ?: fit_to_running_kernel(ksyms, path, false);
}

static enum status load_kallsyms(struct live_symbols *symbols, const char *given)
{
	const char *path = given ?: PROC_KALLSYMS;
	struct kallsyms_summary summary = { 0 };
	enum status status =
		given ? kallsyms_read_given(symbols->ksyms, path, &summary) : STATUS_OK;
	int error = given ? 0 : kallsyms_read(symbols->ksyms, path, false, &summary);

	if (status)
		return status;
	if (error)
		symbols->problem =
			must_format("cannot read %s (%s): mount procfs, or give --vmlinux", path,
				    strerror(error));
	else if (!summary.symbols)
		symbols->problem = must_format(
			"%s is empty: give --kallsyms or --vmlinux a file with symbols", path);
	else if (ksyms_empty(symbols->ksyms))
		symbols->problem = must_format(
			"%s hides the kernel's addresses: read it with CAP_SYSLOG and kernel.kptr_restrict below 2, or give --vmlinux",
			path);
	else if (given)
		return fit_to_running_kernel(symbols->ksyms, path, true);
	return STATUS_OK;
}

static void finish_symbols(struct live_symbols *symbols, const char *file)
{
	const char *missing = symbols->problem ? NULL : ksyms_finish(symbols->ksyms);

	if (missing)
		symbols->problem = must_format(
			"%s lacks %s, which tells lock functions from their callers: give a complete file",
			file, missing);
	if (symbols->problem)
		ksyms_clear(symbols->ksyms);
}

/* It prints nothing, and touches nothing but its argument. */
static void *read_running_kernel(void *context)
{
	struct live_symbols *symbols = context;

	load_kallsyms(symbols, NULL);
	finish_symbols(symbols, PROC_KALLSYMS);
	return NULL;
}

enum status live_symbols_start(const struct request *request, struct live_symbols *symbols)
{
	const char *vmlinux, *file;
	enum status status;

	symbols->ksyms = ksyms_new();
	if (!request_needs_symbols(request))
		return STATUS_OK;
	vmlinux =
		request_vmlinux(request, request->search ? build_id_of_running_kernel().text : "");
	file = vmlinux ?: request->kallsyms;
	symbols->modules = list_modules();
	if (!file) {
		symbols->is_reading =
			!pthread_create(&symbols->thread, NULL, read_running_kernel, symbols);
		if (!symbols->is_reading)
			read_running_kernel(symbols);
		return STATUS_OK;
	}
	status = vmlinux ? load_vmlinux(symbols->ksyms, file) : load_kallsyms(symbols, file);
	if (!status)
		finish_symbols(symbols, file);
	return status;
}

static void join_thread(struct live_symbols *symbols)
{
	if (symbols->is_reading && pthread_join(symbols->thread, NULL))
		abort();
	symbols->is_reading = false;
}

enum status live_symbols_wait(const struct request *request, struct live_symbols *symbols)
{
	join_thread(symbols);
	return request_check_symbols(request, symbols->problem);
}

enum status live_symbols_load(const struct request *request, struct live_symbols *symbols)
{
	return live_symbols_start(request, symbols) ?: live_symbols_wait(request, symbols);
}

void live_symbols_refresh(struct live_symbols *symbols)
{
	AUTO_FREE char *modules = ksyms_empty(symbols->ksyms) ? NULL : list_modules();
	struct ksyms *fresh;

	if (!modules || strcmp(modules, symbols->modules) == 0)
		return;
	fresh = ksyms_new();
	add_running_modules(fresh);
	ksyms_update_modules(symbols->ksyms, fresh);
	free(symbols->modules);
	symbols->modules = must_strdup(modules);
}

void live_symbols_free(struct live_symbols *symbols)
{
	join_thread(symbols);
	ksyms_free(symbols->ksyms);
	free(symbols->problem);
	free(symbols->modules);
}
