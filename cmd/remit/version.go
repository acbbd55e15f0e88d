package main

import (
	"runtime"
	"runtime/debug"
)

type versionCmd struct{}

func (versionCmd) Run(out *printer) error {
	version := "(unknown)"
	if info, ok := debug.ReadBuildInfo(); ok {
		version = info.Main.Version
	}
	return out.result(map[string]string{"version": version, "go": runtime.Version()}, func() {
		out.printf("remit %s, built with %s\n", version, runtime.Version())
	})
}
