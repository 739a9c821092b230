package state

// Unlisted is keyed by the KindKey of claims or volumes, if the cluster doesn't let syncd list them.
var Unlisted = Table[bool]{name: "unlisted", inMemory: true}
