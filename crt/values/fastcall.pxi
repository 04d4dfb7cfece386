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


cdef int read_arguments(
    PyObject** arguments, Py_ssize_t count, PyObject* keywords, tuple names, PyObject** values
) except -1:
    """Sort a fast method's arguments into `values`, in the order of `names`.

    `values` arrives holding the defaults. An argument that must be given has NULL there.
    """
    cdef Py_ssize_t i, place, wanted = len(names)
    if count > wanted:
        raise TypeError(f"too many arguments; this method takes {', '.join(names)}")
    for i in range(count):
        values[i] = arguments[i]
    if keywords != NULL:
        for i, keyword in enumerate(<tuple>keywords):
            place = names.index(keyword) if keyword in names else -1
            if place < count:
                raise TypeError(f"the argument {keyword} is unknown, or is given twice")
            values[place] = arguments[count + i]
    for i in range(count, wanted):
        if values[i] == NULL:
            raise TypeError(f"the argument {names[i]} is missing")
    return 0


cdef inline object sole_argument(
    PyObject** arguments, Py_ssize_t count, PyObject* keywords, str name
):
    """The one argument of a fast method, which may come by position or as the keyword `name`."""
    cdef PyObject* value = NULL
    if count == 1 and keywords == NULL:
        return <object>arguments[0]
    read_arguments(arguments, count, keywords, (name,), &value)
    return <object>value
