package record

import "gateloop/checkpoint"

// The files under runs/ID that lead from the base commit to the tree that the run started from.
const (
	BasePatchName = "base.patch"
	BaseListName  = checkpoint.UnstoredList
)

// BaseList is base.json: the uncommitted files that base.patch leaves out. A run with none has no such file.
type BaseList struct {
	SchemaVersion int        `json:"schemaVersion"`
	Files         []BaseFile `json:"files"`
}

// BaseFile is a file as it was at the start. It has no Blob if it had been deleted.
type BaseFile struct {
	checkpoint.File
	Reason string `json:"reason"`
}

// The reasons of a [BaseFile].
const (
	HoldsSecret = checkpoint.HoldsSecret
	IsLarge     = "is large"
)
