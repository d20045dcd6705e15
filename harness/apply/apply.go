package apply

import "gateloop/harness"

var Run = harness.Apply

type Options = harness.ApplyOptions

var ErrRefused = harness.ErrRefused

const TheCheckout = harness.TheCheckout

var CommitMessage = harness.CommitMessage

type Delivery = harness.Courier
type Work = harness.Work

var LoadWork = harness.LoadWork
