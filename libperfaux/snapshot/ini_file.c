// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* Reads INI files with inih, a line at a time so that we know their numbers. */
#include <ctype.h>
#include <ini.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include "snapshot/ini_file.h"

#define MAX_SETTINGS (1 << 18)
#define MAX_LINE 16384
#define BOM "\xef\xbb\xbf"

struct parser {
	struct ini_file *ini;
	const char *next;
	int line, section_line;
	/* The line, of which inih sees only the start. */
	char whole[MAX_LINE + 1];
	bool cut, out_of_memory;
};

/* inih would end the key TRCIDR0(id:0x78) at its colon. */
static void hide_colons(char *line)
{
	size_t len = strcspn(line, "=;");

	if (*line == '[' || line[len] != '=')
		return;
	while ((line = memchr(line, ':', strcspn(line, "="))))
		*line = ' ';
}

/* inih knows only the semicolon here. Returns whether there was a comment. */
static bool drop_comment(char *line)
{
	while ((line = strpbrk(line, " \t"))) {
		if (*++line == ';' || *line == '#') {
			*line = '\0';
			return true;
		}
	}
	return false;
}

static char *next_line(char *line, int size, void *arg)
{
	struct parser *p = arg;
	size_t len;

	if (!*p->next || p->ini->settings.len > MAX_SETTINGS)
		return NULL;
	/* To inih, an indented line continues the value above. */
	p->next += strspn(p->next, " \t");
	len = strcspn(p->next, "\r\n");
	*(char *)mempcpy(p->whole, p->next, min_u64(len, MAX_LINE)) = '\0';
	p->cut = !drop_comment(p->whole) && len > MAX_LINE;
	*(char *)mempcpy(line, p->whole, strnlen(p->whole, size - 2)) = '\0';
	p->next += len;
	p->next += *p->next == '\r';
	p->next += *p->next == '\n';

	p->line++;
	if (*line == '[')
		p->section_line = p->line;
	hide_colons(line);
	return line;
}

static int add_setting(void *arg, const char *section, const char *key,
		       const char *value)
{
	struct parser *p = arg;
	struct setting s = { .line = p->line,
			     .section_line = p->section_line,
			     .cut = p->cut };
	size_t len;

	if (strlen(p->whole) > INI_MAX_LINE - 2) {
		value = p->whole + strcspn(p->whole, "=");
		if (value - p->whole >= INI_MAX_LINE - 2)
			value = strchrnul(p->whole, ':');
		value += !!*value;
		value += strspn(value, " \t");
	}
	len = strlen(value);
	while (len && isspace((unsigned char)value[len - 1]))
		len--;
	if (len >= 2 && value[0] == '"' && value[len - 1] == '"') {
		value++;
		len -= 2;
	}
	s.section = malloc(strlen(section) + strlen(key) + len + 3);
	if (s.section) {
		s.key = stpcpy(s.section, section) + 1;
		s.value = stpcpy(s.key, key) + 1;
		*(char *)mempcpy(s.value, value, len) = '\0';
		if (vec_push(&p->ini->settings, s))
			return 1;
	}
	free(s.section);
	p->out_of_memory = true;
	return 0;
}

static int parse(struct ini_file *ini, const char *text, size_t size,
		 struct perfaux_error *err)
{
	struct parser p = { .ini = ini, .next = text };
	int bad_line;

	if (strlen(text) != size)
		return fail(
			err, -EINVAL,
			"%s: byte %zu is a NUL; if this is UTF-16, save it as UTF-8",
			ini->path, strlen(text));
	if (!strncmp(text, BOM, strlen(BOM)))
		p.next += strlen(BOM);
	bad_line = ini_parse_stream(next_line, &p, add_setting, &p);
	if (p.out_of_memory || bad_line < 0)
		return fail_nomem(err);
	if (ini->settings.len > MAX_SETTINGS)
		return fail(err, -E2BIG,
			    "%s:%d: an INI file may have at most %d settings",
			    ini->path, p.line, MAX_SETTINGS);
	if (bad_line)
		return fail(
			err, -EINVAL,
			"%s:%d: neither a [section], a key=value nor a comment",
			ini->path, bad_line);
	return 0;
}

static int load(struct ini_file *ini, struct file *file, size_t *budget,
		struct perfaux_error *err)
{
	size_t size = file->stat.st_size;
	ssize_t got;
	char *text;

	if (size > *budget)
		return fail(err, -EFBIG,
			    "%s: a snapshot's INI files may have %d MiB in all",
			    file->path, INI_BUDGET >> 20);
	*budget -= size;
	ini->path = strdup(file->path);
	text = ini->path ? malloc(size + 1) : NULL;
	if (!text)
		return fail_nomem(err);
	got = file_read(file, text, size, err);
	if (got >= 0) {
		text[got] = '\0';
		got = parse(ini, text, got, err);
	}
	free(text);
	return got;
}

int ini_file_load(struct ini_file *ini, const char *folder, const char *name,
		  size_t *budget, struct perfaux_error *err)
{
	struct file file;
	int ret;

	*ini = (struct ini_file){ 0 };
	ret = file_open(&file, folder, name, err);
	if (ret)
		return ret;
	ret = load(ini, &file, budget, err);
	close(file.fd);
	return ret;
}

void ini_file_free(struct ini_file *ini)
{
	vec_for_each(setting, &ini->settings)
		free(setting->section);
	vec_free(&ini->settings);
	free(ini->path);
	ini->path = NULL;
}

bool ini_key_is(const char *key, const char *name)
{
	size_t len = strlen(name);

	if (strncasecmp(key, name, len) != 0)
		return false;
	key += len + strspn(key + len, " \t");
	return !*key || *key == '(';
}

const struct setting *ini_find(const struct ini_file *ini, const char *section,
			       const char *key)
{
	vec_for_each(setting, &ini->settings)
		if (ini_key_is(setting->key, key) &&
		    !strcasecmp(setting->section, section))
			return setting;
	return NULL;
}

int ini_check(const struct ini_file *ini, const struct setting *setting,
	      struct perfaux_error *err)
{
	if (setting->cut)
		return fail(err, -EINVAL,
			    "%s:%d: the line is longer than %d bytes",
			    ini->path, setting->line, MAX_LINE);
	if (!*setting->value)
		return fail(err, -EINVAL, "%s:%d: %s has no value", ini->path,
			    setting->line, setting->key);
	return 0;
}

int ini_require(const struct ini_file *ini, const char *section,
		const char *key, const struct setting **setting,
		struct perfaux_error *err)
{
	*setting = ini_find(ini, section, key);
	if (!*setting)
		return fail(err, -EINVAL, "%s: [%s] has no %s", ini->path,
			    section, key);
	return ini_check(ini, *setting, err);
}

int ini_number(const struct ini_file *ini, const struct setting *setting,
	       uint64_t max, uint64_t *number, struct perfaux_error *err)
{
	const char *text = setting->value;
	char *end;

	errno = 0;
	*number = strtoull(text, &end, strncasecmp(text, "0x", 2) ? 10 : 16);
	if (!isdigit((unsigned char)*text) || (*end && *end != ';'))
		return fail(err, -EINVAL, "%s:%d: %s is not a number: \"%s\"",
			    ini->path, setting->line, setting->key, text);
	if (errno || *number > max)
		return fail(err, -ERANGE, "%s:%d: %s is too large: %s",
			    ini->path, setting->line, setting->key, text);
	return ini_check(ini, setting, err);
}

int ini_blame(const struct ini_file *ini, const struct setting *setting,
	      const struct perfaux_error *cause, struct perfaux_error *err)
{
	return fail(err, cause->code, "%s:%d: %s", ini->path, setting->line,
		    cause->message);
}

bool ini_next_item(const char **list, char item[INI_ITEM_MAX])
{
	const char *start = *list + strspn(*list, ", \t");
	size_t len = strcspn(start, ",");

	*list = start + len;
	while (len && isspace((unsigned char)start[len - 1]))
		len--;
	snprintf(item, INI_ITEM_MAX, "%.*s", (int)len, start);
	return len;
}
