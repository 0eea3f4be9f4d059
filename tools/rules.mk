# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause

CMD_OBJS := $(patsubst %.c,$(O)/%.o,$(wildcard tools/perfaux/*.c tools/perfaux/*/*.c))
CMD_LIBS := -liberty

# No -Ilibperfaux here: the command sees only the public header.
$(O)/tools/%.o: tools/%.c
	$(call say,CC,$<)
	$(Q)mkdir -p $(@D)
	$(Q)$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) -MMD -MP -c -o $@ $<

$(O)/perfaux: $(CMD_OBJS) $(O)/libperfaux.a
	$(call say,LINK,$@)
	$(Q)$(CC) $(ALL_CFLAGS) $(LDFLAGS) -o $@ $^ $(LIB_LIBS) $(CMD_LIBS)

all: $(O)/perfaux

SUITES += cli
cli: $(O)/perfaux
	$(RUN_TESTS) $(wildcard tools/tests/cli/*.sh)

-include $(CMD_OBJS:.o=.d)
