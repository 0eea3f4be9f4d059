# SPDX-License-Identifier: GPL-2.0

SUITES += kunit
kunit: vm-build
	$(RUN_TESTS) 'kunit/scripts/run uml' 'kunit/scripts/run arm64'

SLOW_SUITES += kunit-qemu
kunit-qemu: vm-build
	$(RUN_TESTS) 'kunit/scripts/run qemu'
