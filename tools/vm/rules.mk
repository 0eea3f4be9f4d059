# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause

.PHONY: arm64 vm-build vm-demo

# $(call cross_make,TARGET...) makes them for the guest, in $(O)/arm64.
# A path of this machine in the debug information would change the guest's timing.
cross_make = $(Q)sysroot=$$(tools/vm/build sysroot) && \
	$(MAKE) O=$(O)/arm64 CROSS_COMPILE=aarch64-linux-gnu- \
		CC="ccache aarch64-linux-gnu-gcc --sysroot=$$sysroot \
			-ffile-prefix-map=$$sysroot=" \
		AR=aarch64-linux-gnu-ar OBJCOPY=aarch64-linux-gnu-objcopy $(1)

## Build for the guest, in build/arm64
arm64:
	$(call need,vm)
	+$(call cross_make,all)

# tools/vm/run builds these when it needs them; a test's log would hide that.
## Build QEMU, the guest's root and its kernel, in the cache
vm-build:
	$(call need,vm)
	$(Q)set -e; for part in root qemu kernel; do \
		tools/vm/build $$part >/dev/null; done

.PHONY: vm-build-x86
## The same for the x86-64 guest, with the stock kernel
vm-build-x86:
	$(call need,vm build)
	$(Q)set -e; for part in root qemu 'kernel stock'; do \
		tools/vm/build --arch x86_64 $$part >/dev/null; done

## Record a program in the VM, and decode it
vm-demo: all arm64 vm-build
	$(Q)tools/vm/demo $(O)/vm-demo
