package refs

// The names that need no import, each between spaces. JavaScript's and Java's are those that a project is likely to shadow.

const goBuiltins = " _ any append bool byte cap clear close comparable complex complex128 complex64 copy delete error false float32 float64" +
	" imag int int16 int32 int64 int8 iota len make max min new nil panic print println real recover rune string true uint" +
	" uint16 uint32 uint64 uint8 uintptr "

const pythonBuiltins = " ArithmeticError AssertionError AttributeError BaseException BaseExceptionGroup BlockingIOError BrokenPipeError" +
	" BufferError ChildProcessError ConnectionAbortedError ConnectionError ConnectionRefusedError ConnectionResetError" +
	" EOFError Ellipsis EnvironmentError Exception ExceptionGroup False FileExistsError FileNotFoundError FloatingPointError" +
	" GeneratorExit IOError ImportError IndentationError IndexError InterruptedError IsADirectoryError KeyError" +
	" KeyboardInterrupt LookupError MemoryError ModuleNotFoundError NameError None NotADirectoryError NotImplemented" +
	" NotImplementedError OSError OverflowError PermissionError ProcessLookupError PythonFinalizationError RecursionError" +
	" ReferenceError RuntimeError StopAsyncIteration StopIteration SyntaxError SystemError SystemExit TabError TimeoutError" +
	" True TypeError UnboundLocalError UnicodeDecodeError UnicodeEncodeError UnicodeError UnicodeTranslateError ValueError" +
	" WindowsError ZeroDivisionError _ abs aiter all anext any ascii bin bool breakpoint bytearray bytes callable chr" +
	" classmethod compile complex copyright credits delattr dict dir divmod enumerate eval exec exit filter float format" +
	" frozenset getattr globals hasattr hash help hex id input int isinstance issubclass iter len license list locals map max" +
	" memoryview min next object oct open ord pow print property quit range repr reveal_type reversed round set setattr slice" +
	" sorted staticmethod str sum super tuple type vars zip "

const scriptGlobals = " AbortController Blob Buffer Error Event File FormData Headers Map Promise Request Response Set TextDecoder TextEncoder" +
	" URL URLSearchParams WebSocket __dirname __filename after afterAll afterEach alert assert atob before beforeAll" +
	" beforeEach btoa cancelAnimationFrame clearImmediate clearInterval clearTimeout close confirm console crypto decodeURI" +
	" decodeURIComponent describe document encodeURI encodeURIComponent escape eval event expect exports fetch global" +
	" globalThis history isFinite isNaN it jest localStorage location module name navigator open origin parent parseFloat" +
	" parseInt performance print process queueMicrotask requestAnimationFrame require screen self sessionStorage setImmediate" +
	" setInterval setTimeout status structuredClone suite test top undefined unescape vi window "

const rustPrelude = " AsMut AsRef AsyncFn AsyncFnMut AsyncFnOnce Box Clone Copy Default DoubleEndedIterator Drop Eq Err ExactSizeIterator" +
	" Extend Fn FnMut FnOnce From FromIterator Future Into IntoFuture IntoIterator Iterator None Ok Option Ord PartialEq" +
	" PartialOrd Result Self Send Sized Some String Sync ToOwned ToString TryFrom TryInto Unpin Vec align_of align_of_val" +
	" alloc bool char core crate drop f32 f64 i128 i16 i32 i64 i8 isize self size_of size_of_val std str super u128 u16 u32" +
	" u64 u8 usize "

const javaLang = " AutoCloseable Boolean Byte Character Class Comparable Deprecated Double Enum Error Exception Float Integer Iterable Long" +
	" Math Module Number Object Override Package Process Record Runnable Runtime RuntimeException Short String StringBuilder" +
	" System Thread Throwable Void "
