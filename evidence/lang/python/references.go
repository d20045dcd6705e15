package python

import "gateloop/evidence/lang"

var references = lang.References{}
