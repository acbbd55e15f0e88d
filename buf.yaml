version: v2
modules:
  - path: proto
    lint:
      use: [STANDARD, COMMENTS]
  - path: internal/proto
    lint:
      use: [STANDARD]
    breaking:
      use: [WIRE]
breaking:
  use: [FILE]
