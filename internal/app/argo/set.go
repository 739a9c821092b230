package argo

func (r *resolver) applicationSet() { r.refuse("spec", "can't be followed") }
