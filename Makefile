# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#
# Each folder's rules.mk holds its targets, and adds to these lists:
#   SUITES       targets that `make test` runs
#   SLOW_SUITES  targets that `make test-all` runs as well
#   BENCHES      targets that `make bench` runs
#   LINTS        targets that `make lint` runs

VERSION := 0.1.0
O ?= build

ifeq ($(origin CC),default)
CC := $(CROSS_COMPILE)gcc
endif
ifeq ($(origin AR),default)
AR := $(CROSS_COMPILE)ar
endif
OBJCOPY ?= $(CROSS_COMPILE)objcopy
PKG_CONFIG ?= pkg-config

CFLAGS ?= -O2 -g
WERROR ?= -Werror
WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes \
	    -Wformat=2 $(WERROR)
ALL_CPPFLAGS = -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 \
	       -DPERFAUX_VERSION='"$(VERSION)"' -Ilibperfaux/include -Iabi \
	       $(CPPFLAGS)
ALL_CFLAGS = -std=gnu11 $(WARNINGS) -ffile-prefix-map=$(CURDIR)=. $(CFLAGS)

ifeq ($(V),1)
say :=
else
Q := @
say = @printf '  %-8s %s\n' '$(1)' '$(2)'
endif

# What tests and scripts need to find.
export PERFAUX_BUILD := $(abspath $(O))
export PERFAUX_DATA ?= $(abspath ../shared/data)

# $(call need,GROUP...) installs the Debian packages in tools/packages/GROUP.
need = $(Q)tools/scripts/need $(1)
# $(RUN_TESTS) PROGRAM... runs programs that print TAP, and counts for $@.
RUN_TESTS = $(Q)tools/scripts/run-tests $@

MAKEFLAGS += --no-print-directory
.DELETE_ON_ERROR:
.SECONDARY:
.PHONY: all clean test test-all bench lint

all:

include libperfaux/rules.mk
include $(sort $(wildcard tools/rules.mk tools/*/rules.mk spec/rules.mk \
	kernel/rules.mk kunit/rules.mk selftests/rules.mk))

.PHONY: $(SUITES) $(SLOW_SUITES) $(BENCHES) $(LINTS)

test:
	$(call need,build test)
	$(Q)+tools/scripts/run-suites $(SUITES)

# The slow suites start first, so that no core is left idle at the end.
test-all:
	$(call need,build test)
	$(Q)+tools/scripts/run-suites $(SLOW_SUITES) $(SUITES)

# One at a time, so that no measurement disturbs another.
bench:
	$(call need,build test bench)
	$(Q)set -e; for b in $(BENCHES); do $(MAKE) $$b; done

lint:
	$(call need,build test lint vm kernel oracle)
	$(Q)$(MAKE) -k $(LINTS)

clean:
	rm -rf $(O)
