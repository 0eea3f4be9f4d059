# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause

$(O)/tools/perfaux/report/flamegraph.o: tools/perfaux/report/flamegraph.html
