package runstate

import "gateloop/harness"

type State = harness.State
type MissingState = harness.MissingState
