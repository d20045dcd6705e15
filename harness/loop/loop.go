package loop

import "gateloop/harness"

var Orchestrate = harness.Orchestrate
var RunWorkflow = harness.RunWorkflow

type WorkflowRequest = harness.WorkflowRequest
type Admission = harness.Admission
