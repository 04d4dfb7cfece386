# Methods that take their arguments without a tuple, by position or by keyword.
#
# METH_FASTCALL is in the stable ABI from Python 3.10, but Cython uses it only when the oldest
# supported Python is 3.12. It more than halves the cost of `a.dot(b)`. Once crt needs 3.12, these
# methods can be plain `def`s, and this file can go.
from cpython.object cimport PyObject, PyTypeObject
from libc.stdlib cimport malloc

cdef extern from "Python.h":
    ctypedef void* PyCFunction
    ctypedef struct PyMethodDef:
        const char* ml_name
        PyCFunction ml_meth
        int ml_flags
        const char* ml_doc
    const int METH_FASTCALL, METH_KEYWORDS
    object PyDescr_NewMethod(PyTypeObject* owner, PyMethodDef* definition)

# It takes self, the arguments, how many of those are positional, and the keywords of the rest.
ctypedef object (*FastFunction)(object, PyObject**, Py_ssize_t, PyObject*)


cdef object fast_method(type owner, const char* name, FastFunction function, const char* doc):
    """A method for the body of the class `owner`. Its definition lasts as long as the process."""
    cdef PyMethodDef* definition = <PyMethodDef*>malloc(sizeof(PyMethodDef))
    if definition == NULL:
        raise MemoryError
    definition[0] = PyMethodDef(name, <PyCFunction>function, METH_FASTCALL | METH_KEYWORDS, doc)
    return PyDescr_NewMethod(<PyTypeObject*>owner, definition)


cdef inline object sole_argument(
    PyObject** arguments, Py_ssize_t count, PyObject* keywords, str name
):
    """The one argument of a fast method, which may come by position or as the keyword `name`."""
    if count == 1 if keywords == NULL else count == 0 and <object>keywords == (name,):
        return <object>arguments[0]
    raise TypeError(f"this method takes exactly one argument, {name}")
