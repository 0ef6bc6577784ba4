# .ci/release runs nfpm in a directory that holds the binary, the license and this directory's files.
name: klamm
version: ${PACKAGE_VERSION}
arch: ${PACKAGE_ARCH}
platform: linux
section: net
priority: optional
maintainer: The Klamm project
description: A Kafka broker in one binary
license: Apache-2.0
contents:
  - { src: klamm, dst: /usr/bin/klamm, file_info: { mode: 0755 } }
  - { src: LICENSE, dst: /usr/share/doc/klamm/copyright, file_info: { mode: 0644 } }
  - { dst: /var/lib/klamm, type: dir, file_info: { mode: 0750, owner: klamm, group: klamm } }
scripts:
  preinstall: preinstall
rpm:
  buildhost: localhost
overrides:
  deb:
    depends: [passwd]
  rpm:
    depends: [/usr/sbin/useradd]
    provides: [user(klamm), group(klamm)]
