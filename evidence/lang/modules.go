package lang

// Modules says what manifests declare, and where imports lead.
type Modules struct{}
