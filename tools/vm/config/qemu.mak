# SPDX-License-Identifier: GPL-2.0-or-later
CONFIG_ARM_VIRT=y
CONFIG_VIRTIO_SERIAL=y
