# .ci/release runs nfpm in a directory that holds the binary, the license, and the files of this directory and of deploy/systemd.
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
  - { src: klamm.service, dst: /usr/lib/systemd/system/klamm.service, file_info: { mode: 0644 } }
  - { dst: /etc/klamm, type: dir, file_info: { mode: 0750, owner: root, group: klamm } }
  - { src: server.properties, dst: /etc/klamm/server.properties, type: config|noreplace, file_info: { mode: 0640, owner: root, group: klamm } }
  - { src: environment, dst: /etc/klamm/environment, type: config|noreplace, file_info: { mode: 0640, owner: root, group: klamm } }
scripts:
  preinstall: preinstall
  postinstall: reload-units
  preremove: preremove
  postremove: reload-units
rpm:
  buildhost: localhost
overrides:
  deb:
    depends: [passwd]
  rpm:
    depends: [/usr/sbin/useradd]
    provides: [user(klamm), group(klamm)]
