package checkpoint

// LeftOut is something on disk that a snapshot could not take.
type LeftOut struct {
	Path string `json:"path"`
	// Reason completes a sentence that starts with "it".
	Reason string `json:"reason"`
	// Tracked says that git tracks the path, so that the snapshot lacks a change to the project's own files.
	Tracked bool `json:"tracked,omitempty"`
}
