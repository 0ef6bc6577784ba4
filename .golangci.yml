version: "2"

linters:
  default: standard
  enable: [copyloopvar, depguard, errorlint, misspell, nolintlint, revive, unconvert, usetesting]
  settings:
    # Imports point down only: cmd, broker, then coordinator and storage, then protocol.
    depguard:
      rules:
        protocol:
          files: ["${base-path}/protocol/**", "!$test"]
          deny:
            - {pkg: github.com/klamm/klamm, desc: protocol imports nothing of ours}
        storage:
          files: ["${base-path}/storage/**", "!$test"]
          deny:
            - {pkg: github.com/klamm/klamm/broker, desc: imports point down}
            - {pkg: github.com/klamm/klamm/coordinator, desc: storage knows no coordinators}
            - {pkg: github.com/twmb/franz-go/pkg/kmsg, desc: storage knows no requests}
        coordinator:
          files: ["${base-path}/coordinator/**", "!$test"]
          deny:
            - {pkg: github.com/klamm/klamm/broker, desc: imports point down}
            - {pkg: github.com/klamm/klamm/storage, desc: coordinator declares the log that it needs}
            - {pkg: net$, desc: coordinator knows no sockets}
            - {pkg: os$, desc: coordinator knows no files}
        cmd:
          files: ["${base-path}/cmd/**", "!$test"]
          deny:
            - {pkg: github.com/klamm/klamm/coordinator, desc: cmd holds no broker logic}
            - {pkg: github.com/klamm/klamm/storage, desc: cmd holds no broker logic}
        product:
          files: ["!${base-path}/compat-tests/**", "$all"]
          deny:
            - {pkg: github.com/twmb/franz-go/pkg/kfake, desc: kfake is a peer to measure against}
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets: [std-error-handling]

formatters:
  enable: [gofmt]

run:
  build-tags: [simulation]
  relative-path-mode: gitroot
  allow-serial-runners: true
