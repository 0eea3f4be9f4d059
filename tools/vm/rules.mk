# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause

.PHONY: arm64 arm64-unit vm-build vm-demo series

# $(call cross_make,TARGET...) makes them for the guest, in $(O)/arm64.
cross_make = $(Q)sysroot=$$(tools/vm/build sysroot) && \
	$(MAKE) O=$(O)/arm64 CROSS_COMPILE=aarch64-linux-gnu- \
		CC="ccache aarch64-linux-gnu-gcc --sysroot=$$sysroot" \
		AR=aarch64-linux-gnu-ar OBJCOPY=aarch64-linux-gnu-objcopy $(1)

arm64:
	$(call need,vm)
	+$(call cross_make,all)

arm64-unit: arm64
	+$(call cross_make,$(UNIT_TESTS:$(O)/%=$(O)/arm64/%))

# tools/vm/run builds these when it needs them; a test's log would hide that.
vm-build:
	$(call need,vm)
	$(Q)set -e; for part in root qemu kernel; do \
		tools/vm/build $$part >/dev/null; done

# The longest suite starts first, so that no core is left idle at the end.
SUITES := vm $(SUITES)
vm: all arm64 vm-build
	$(RUN_TESTS) $(wildcard tools/tests/vm/*.sh)

series:
	$(call need,vm)
	$(Q)tools/scripts/series export

vm-demo: all arm64 vm-build
	$(Q)tools/vm/demo $(O)/vm-demo
