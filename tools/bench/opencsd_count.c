// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/*
 * The least that an OpenCSD client can do: count the ranges in formatted ETMv4
 * trace, with the code in memory. It uses nothing of libperfaux.
 *
 * opencsd_count TRACE [unit:CONFIGR,TRACEIDR,IDR0,IDR1,IDR2 | ADDRESS:FILE]...
 */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <opencsd/c_api/opencsd_c_api.h>

static unsigned long ranges;

static ocsd_datapath_resp_t count(const void *arg, const ocsd_trc_index_t index,
				  const uint8_t id,
				  const ocsd_generic_trace_elem *element)
{
	(void)arg, (void)index, (void)id;
	ranges += element->elem_type == OCSD_GEN_TRC_ELEM_INSTR_RANGE;
	return OCSD_RESP_CONT;
}

static const uint8_t *map(const char *path, uint32_t *size)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct stat st;
	void *bytes;

	if (fd < 0 || fstat(fd, &st))
		err(1, "%s", path);
	bytes = mmap(NULL, st.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
	if (bytes == MAP_FAILED)
		err(1, "%s", path);
	close(fd);
	*size = st.st_size;
	return bytes;
}

static ocsd_err_t add(dcd_tree_handle_t tree, const char *argument)
{
	ocsd_etmv4_cfg unit = { .arch_ver = ARCH_V8,
				.core_prof = profile_CortexA };
	const uint8_t *code;
	uint64_t address;
	uint32_t size;
	uint8_t id;
	char *rest;

	if (sscanf(argument, "unit:%x,%x,%x,%x,%x", &unit.reg_configr,
		   &unit.reg_traceidr, &unit.reg_idr0, &unit.reg_idr1,
		   &unit.reg_idr2) == 5)
		return ocsd_dt_create_decoder(tree, OCSD_BUILTIN_DCD_ETMV4I,
					      OCSD_CREATE_FLG_FULL_DECODER,
					      &unit, &id);
	address = strtoull(argument, &rest, 16);
	if (*rest != ':')
		return OCSD_ERR_INVALID_PARAM_VAL;
	code = map(rest + 1, &size);
	return ocsd_dt_add_buffer_mem_acc(tree, address, OCSD_MEM_SPACE_ANY,
					  code, size);
}

int main(int argc, char **argv)
{
	dcd_tree_handle_t tree = ocsd_create_dcd_tree(
		OCSD_TRC_SRC_FRAME_FORMATTED, OCSD_DFRMTR_FRAME_MEM_ALIGN);
	const uint8_t *trace;
	uint32_t size, used;

	if (argc < 2)
		errx(2, "no trace is named");
	if (!tree)
		errx(1, "OpenCSD cannot start");
	for (int i = 2; i < argc; i++)
		if (add(tree, argv[i]))
			errx(1, "OpenCSD refuses %s", argv[i]);
	if (ocsd_dt_set_gen_elem_outfn(tree, count, NULL))
		errx(1, "OpenCSD refuses the callback");

	trace = map(argv[1], &size);
	for (uint32_t at = 0; at < size; at += used)
		if (!OCSD_DATA_RESP_IS_CONT(
			    ocsd_dt_process_data(tree, OCSD_OP_DATA, at,
						 size - at, trace + at, &used)))
			errx(1, "OpenCSD stopped after byte %u", at);
	ocsd_dt_process_data(tree, OCSD_OP_EOT, 0, 0, NULL, NULL);
	printf("%lu ranges\n", ranges);
	return 0;
}
