package golang

import "gateloop/evidence/lang"

var files = lang.Files{}
