package python

import "gateloop/evidence/lang"

var files = lang.Files{}
