// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include <fcntl.h>
#include <libgen.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include "base/io.h"
#include "image/kcore.h"
#include "perfdata/output.h"

/* Only what a recording holds is removed, so any other folder stays. */
static int remove_recording(const char *path)
{
	char inside[PATH_MAX];

	if (!unlink(path) || errno == ENOENT)
		return 0;
	if (errno != EISDIR)
		return -errno;
	if (make_path(inside, "%s/kcore_dir", path))
		return -ENAMETOOLONG;
	kcore_remove(inside);
	for (int i = 0;
	     !make_path(inside, "%s/data.%d", path, i) && !unlink(inside); i++)
		;
	make_path(inside, "%s/data", path);
	unlink(inside);
	return rmdir(path) ? -errno : 0;
}

static bool is_recording_folder(const char *path)
{
	char data[PATH_MAX], magic[8];
	int fd = make_path(data, "%s/data", path) ? -1 :
						    open_regular(data, NULL);
	bool is = fd >= 0 && !read_at(fd, magic, sizeof(magic), 0) &&
		  !memcmp(magic, "PERFILE2", sizeof(magic));

	if (fd >= 0)
		close(fd);
	return is;
}

#define FD_LINK "/proc/self/fd/%d"

/* A file with no name vanishes even if the process is killed. */
static bool create_nameless(struct output *output)
{
	char path[PATH_MAX];

	make_path(path, "%s", output->path);
	output->fd =
		open(dirname(path), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600);
	if (output->fd < 0)
		return false;
	make_path(path, FD_LINK, output->fd);
	if (!access(path, F_OK))
		return true;
	close(output->fd);
	output->fd = -1;
	return false;
}

/* Only a file that has a name can replace another in one step. */
static int link_nameless(struct output *output)
{
	char link[PATH_MAX], temp[PATH_MAX];
	int ret = -EEXIST;

	make_path(link, FD_LINK, output->fd);
	for (int i = 0; ret == -EEXIST; i++) {
		ret = make_path(temp, "%s.%d.new", output->path, i);
		if (!ret &&
		    linkat(AT_FDCWD, link, AT_FDCWD, temp, AT_SYMLINK_FOLLOW))
			ret = -errno;
	}
	return ret ? ret : make_path(output->temp, "%s", temp);
}

static int create(struct output *output)
{
	char data[PATH_MAX];

	if (!output->folder && create_nameless(output))
		return 0;
	if (make_path(output->temp, "%s.XXXXXX", output->path) ||
	    make_path(data, "%s/kcore_dir/kallsyms", output->temp))
		return -ENAMETOOLONG;
	if (!output->folder) {
		output->fd = mkostemp(output->temp, O_CLOEXEC);
		return output->fd < 0 ? -errno : 0;
	}
	if (!mkdtemp(output->temp))
		return -errno;
	make_path(data, "%s/data", output->temp);
	output->fd = open(data, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (output->fd < 0) {
		int ret = -errno;

		rmdir(output->temp);
		return ret;
	}
	return 0;
}

int output_open(struct output *output, const char *path, bool folder,
		struct perfaux_error *err)
{
	struct stat st = { .st_mode = S_IFREG };
	int ret;

	*output = (struct output){ .fd = -1, .folder = folder };
	if (!*path)
		return fail(err, -EINVAL, "the output has an empty name");
	/* The name of a link's target is replaced, and the link stays. */
	if (stat(path, &st) || !realpath(path, output->path)) {
		if (make_path(output->path, "%s", path))
			return fail_errno(err, -ENAMETOOLONG, "%s", path);
	}
	if (S_ISDIR(st.st_mode) && !is_recording_folder(path))
		return fail(err, -EISDIR, "%s is a folder, and not a recording",
			    path);
	if (!strcmp(path, "-") || S_ISFIFO(st.st_mode) ||
	    S_ISSOCK(st.st_mode) || S_ISBLK(st.st_mode))
		return fail(err, -ESPIPE,
			    "%s: a recording can be written only to a file",
			    path);
	if (S_ISCHR(st.st_mode)) {
		/* Such as /dev/null, which must not be renamed. */
		output->named = true;
		output->folder = false;
		output->fd = open(path,
				  O_WRONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
		ret = output->fd < 0 ? -errno : 0;
	} else {
		ret = create(output);
	}
	return ret ? fail_errno(err, ret, "cannot create %s", path) : 0;
}

static int move_aside(const char *path, const char *old)
{
	int ret = 0;

	if (access(path, F_OK) || !rename(path, old))
		return 0;
	if (errno == ENOTDIR || is_recording_folder(old))
		ret = remove_recording(old);
	return ret || !rename(path, old) ? ret : -errno;
}

int output_name(struct output *output, bool keep_old, struct perfaux_error *err)
{
	char old[PATH_MAX];
	int ret;

	if (output->named)
		return 0;
	ret = *output->temp ? 0 : link_nameless(output);
	if (ret)
		return fail_errno(err, ret, "cannot create %s", output->path);
	if (!keep_old && !rename(output->temp, output->path)) {
		output->named = true;
		return 0;
	}
	/* A folder and a file cannot replace each other in one step. */
	ret = make_path(old, "%s.old", keep_old ? output->path : output->temp);
	if (!ret)
		ret = move_aside(output->path, old);
	if (ret)
		return fail_errno(err, ret, "cannot rename %s to %s",
				  output->path, old);
	if (rename(output->temp, output->path))
		return fail_errno(err, -errno, "cannot create %s",
				  output->path);
	output->named = true;
	if (!keep_old)
		remove_recording(old);
	return 0;
}

const char *output_location(const struct output *output)
{
	return output->named ? output->path : output->temp;
}

void output_close(struct output *output)
{
	if (output->fd < 0)
		return;
	close(output->fd);
	output->fd = -1;
	if (!output->named && *output->temp)
		remove_recording(output->temp);
}
