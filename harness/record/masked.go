package record

import (
	"bytes"
	"cmp"
	"slices"

	"gateloop/internal/secret"
	"gateloop/trace"
	"gateloop/trace/chain"
)

// MaskedPatchFile returns the path of the copy that pages show in place of one of r's patches. Most patches have none.
func MaskedPatchFile(r trace.Record, patch []byte) string {
	return r.Run("masked", chain.Digest(patch)+".patch")
}

// WriteMaskedPatch writes that copy if patch holds a variable's value, which no rule will recognise in a shell without the variable.
func WriteMaskedPatch(r trace.Record, patch []byte, mask *secret.Masker) error {
	values, masked := mask.Values(patch), patch
	if len(values) == 0 {
		return nil
	}
	slices.SortFunc(values, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	for _, value := range values {
		if !bytes.ContainsRune([]byte(value), '\n') { // the lines of such a value are values too
			masked = bytes.ReplaceAll(masked, []byte(value), []byte(secret.Mask))
		}
	}
	return trace.WriteFile(MaskedPatchFile(r, patch), masked)
}
