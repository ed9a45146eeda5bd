#include "util/top/save.h"

#include <string.h>
#include <sys/stat.h>
#include <time.h>

#include "util/output/output.h"
#include "util/profile/combine/regroup.h"
#include "util/report/report.h"

void save_suggest_path(struct model *model)
{
	time_t now = time(NULL);
	struct tm local;

	if (!localtime_r(&now, &local) ||
	    !strftime(model->path, sizeof(model->path), "lockstat-%Y%m%d-%H%M%S.json", &local))
		model->path[0] = '\0';
}

static enum status write_shown(const struct model *model, struct output *output)
{
	struct profile *profile = profile_copy(model_profile(model));
	struct report report = { .profile = profile, .format = &format_json, .max_rows = SIZE_MAX };
	enum status status;

	/* A reader of the file must be told of these as of any other waits under NAME_OTHER. */
	if (model_shows_whole_run(model))
		profile->lost[LOST_TABLE] = saturating_add(profile->lost[LOST_TABLE],
							   model_timeline(model)->folded_waits);
	profile_sort(profile, &report.sort);
	status = output_write(output, profile_has_kernel_addresses(profile), report_print, &report);
	profile_free(profile);
	return status;
}

bool save_shown(const struct model *model, bool may_replace)
{
	const char *path = model->path;
	struct output *output = NULL;
	struct stat file;

	/* A pipe would hang the screen, and the terminal would spoil it. */
	if (strcmp(path, "-") == 0 || (stat(path, &file) == 0 && !S_ISREG(file.st_mode))) {
		log_line(LOG_ALWAYS, "", "cannot save to '%s': name a regular file", path);
		return true;
	}
	if (!may_replace && lstat(path, &file) == 0)
		return false;
	if (!output_open(path, &output) && !write_shown(model, output))
		log_note("saved '%s'", path);
	output_free(output);
	return true;
}
