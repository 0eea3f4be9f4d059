# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause

include tools/tests/programs/rules.mk tools/vm/oracle/rules.mk
