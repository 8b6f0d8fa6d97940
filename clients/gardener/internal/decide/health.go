package decide

// Health is what a Shoot's Extension says about bootstore.
type Health struct {
	Healthy bool
	// Reason is one word in camel case, and Message a sentence.
	Reason, Message string
}

// Healthy is the health of a Shoot whose new machines can boot.
var Healthy = Health{Healthy: true, Reason: "MachinesCanBoot", Message: "Nothing in bootstore keeps new machines from booting."}

// CannotBoot returns the health of a Shoot with pools whose new machines will fail.
func CannotBoot(causes string) Health {
	return Health{Reason: "MachinesCannotBoot", Message: causes}
}

// Refused returns the health of a Shoot whose pools bootstore will not take.
func Refused(cause string) Health {
	return Health{Reason: "RefusedByStore", Message: "bootstore refuses the Shoot's pools: " + cause}
}

// StoreUnavailable returns the health of a Shoot while calls to bootstore fail. Its text does not depend on the
// error, so that an outage costs each Extension one write. Mode is what its machine classes hold.
func StoreUnavailable(mode Mode) Health {
	health := Health{Reason: "StoreUnavailable", Message: "bootstore does not answer the reconciler: see the log of both. "}
	if mode == ModeStub || mode == ModeMixed {
		health.Message += "While it is down, new machines wait for their userData."
	} else {
		health.Message += "New machines boot without it, but no change of userData is recorded or delivered."
	}
	return health
}
