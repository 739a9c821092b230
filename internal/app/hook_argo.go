package app

import "slices"

// argoPhaseOf has the Helm phases that Argo CD runs, with its own for each.
var argoPhaseOf = map[Phase]Phase{
	"pre-install": "PreSync", "pre-upgrade": "PreSync", "post-install": "PostSync", "post-upgrade": "PostSync",
	"pre-delete": "PreDelete", "post-delete": "PostDelete",
}

// UnderArgo returns the rules of a hook in an Argo CD Application, which can't tell an install from an upgrade and runs no other hook of Helm's.
func (r HookRules) UnderArgo() HookRules {
	if len(r.Phases) == 0 || !r.Phases[0].IsHelms() || r.IsTest() {
		return r
	}
	var phases []Phase
	for _, helms := range r.Phases {
		phase, runs := argoPhaseOf[helms]
		if runs && !slices.Contains(phases, phase) {
			phases = append(phases, phase)
		}
	}
	if phases == nil {
		phases = []Phase{"Skip"}
	}
	r.Phases = phases
	return r
}
