package runs

import "gateloop/harness"

var List = harness.Runs
var Find = harness.Find
var Show = harness.Show

type Shown = harness.Shown

var Root = harness.Root
var Stop = harness.Stop
var StopAsked = harness.StopAsked

const AfterStep = harness.AfterStep
const Now = harness.Now

var ErrStopped = harness.ErrStopped
var Retire = harness.Retire

const CannotResume = harness.CannotResume
