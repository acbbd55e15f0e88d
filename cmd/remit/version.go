package main

import (
	"runtime"
	"runtime/debug"
)

type versionCmd struct{}

func buildVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		return info.Main.Version
	}
	return "(unknown)"
}

func (versionCmd) Run(out *printer) error {
	version := buildVersion()
	return out.result(map[string]string{"version": version, "go": runtime.Version()}, func() {
		out.printf("remit %s, built with %s\n", version, runtime.Version())
	})
}
