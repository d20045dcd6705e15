package golang

import "gateloop/evidence/lang"

var syntax = lang.Syntax{Read: func(b *lang.Builder, _ string, src []byte) { read(b, src) }, Terms: terms}
