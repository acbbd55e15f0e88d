package pep

import "time"

func SetClock(v *Verifier, now func() time.Time) { v.now = now }
