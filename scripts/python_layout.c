// Prints one CPython's row of src/vendor/cpython_layouts.inc, from that release's own headers.
#define Py_BUILD_CORE
#include <Python.h>
#include <frameobject.h>
#include <internal/pycore_interp.h>
#include <internal/pycore_runtime.h>
#include <stddef.h>

#if PY_MINOR_VERSION >= 14
#include <internal/pycore_interpframe_structs.h>
#elif PY_MINOR_VERSION >= 11
#include <internal/pycore_frame.h>
#endif

#if PY_MINOR_VERSION >= 11
#include <internal/pycore_dict.h>
#include <internal/pycore_object.h>
#endif

#define VALUE(name, value) printf(" .%s = %d,", #name, (int)(value))
#define FIELD(name, type, member) VALUE(name, offsetof(type, member))

static void print_threads(void) {
#if PY_MINOR_VERSION >= 13
  VALUE(are_published, 1);
  FIELD(first_interpreter, _Py_DebugOffsets, runtime_state.interpreters_head);
  FIELD(next_interpreter, _Py_DebugOffsets, interpreter_state.next);
  FIELD(first_thread, _Py_DebugOffsets, interpreter_state.threads_head);
  FIELD(next_thread, _Py_DebugOffsets, thread_state.next);
  FIELD(id, _Py_DebugOffsets, thread_state.thread_id);
  FIELD(frame, _Py_DebugOffsets, thread_state.current_frame);
  FIELD(collector, _Py_DebugOffsets, interpreter_state.gc);
  FIELD(is_collecting, _Py_DebugOffsets, gc.collecting);
#else
  FIELD(first_interpreter, _PyRuntimeState, interpreters.head);
  FIELD(next_interpreter, PyInterpreterState, next);
#if PY_MINOR_VERSION >= 11
  FIELD(first_thread, PyInterpreterState, threads.head);
#else
  FIELD(first_thread, PyInterpreterState, tstate_head);
#endif
  FIELD(next_thread, PyThreadState, next);
  FIELD(id, PyThreadState, thread_id);
#if PY_MINOR_VERSION >= 11
  FIELD(frame, PyThreadState, cframe);
  FIELD(frame_in_c_frame, _PyCFrame, current_frame);
#else
  FIELD(frame, PyThreadState, frame);
#endif
  FIELD(collector, PyInterpreterState, gc);
  FIELD(is_collecting, struct _gc_runtime_state, collecting);
  FIELD(youngest, struct _gc_runtime_state, generations);
  FIELD(pointer_to_youngest, struct _gc_runtime_state, generation0);
#endif
}

static void print_frame(void) {
#if PY_MINOR_VERSION <= 10
  FIELD(caller, PyFrameObject, f_back);
  FIELD(code, PyFrameObject, f_code);
  FIELD(instruction, PyFrameObject, f_lasti);
#else
  FIELD(caller, _PyInterpreterFrame, previous);
#if PY_MINOR_VERSION <= 12
  FIELD(code, _PyInterpreterFrame, f_code);
  FIELD(instruction, _PyInterpreterFrame, prev_instr);
#else
  FIELD(code, _PyInterpreterFrame, f_executable);
  FIELD(instruction, _PyInterpreterFrame, instr_ptr);
#endif
  FIELD(owner, _PyInterpreterFrame, owner);
  VALUE(last_python_owner, FRAME_OWNED_BY_FRAME_OBJECT);
#if PY_MINOR_VERSION >= 14 && defined(Py_GIL_DISABLED)
  FIELD(bytecode_copy, _PyInterpreterFrame, tlbc_index);
#endif
#endif
}

static void print_code(void) {
  FIELD(type, PyObject, ob_type);
  FIELD(flags, PyCodeObject, co_flags);
  FIELD(first_line, PyCodeObject, co_firstlineno);
  FIELD(file, PyCodeObject, co_filename);
  FIELD(name, PyCodeObject, co_name);
#if PY_MINOR_VERSION == 9
  FIELD(line_table, PyCodeObject, co_lnotab);
#else
  FIELD(line_table, PyCodeObject, co_linetable);
#endif
#if PY_MINOR_VERSION >= 11
  FIELD(qualified_name, PyCodeObject, co_qualname);
  FIELD(bytecode, PyCodeObject, co_code_adaptive);
#endif
#if PY_MINOR_VERSION >= 14 && defined(Py_GIL_DISABLED)
  FIELD(bytecode_copies, PyCodeObject, co_tlbc);
  FIELD(first_bytecode_copy, _PyCodeArray, entries);
#endif
}

static int state_bit(const PyASCIIObject* text) {
  unsigned bits = 0;
  memcpy(&bits, &text->state, sizeof bits);
  return __builtin_ctz(bits);
}

static void print_strings(void) {
  FIELD(bytes_size, PyVarObject, ob_size);
  FIELD(bytes_data, PyBytesObject, ob_sval);
  FIELD(length, PyASCIIObject, length);
  FIELD(state, PyASCIIObject, state);
  VALUE(kind_bit, state_bit(&(PyASCIIObject){.state.kind = 1}));
  VALUE(compact_bit, state_bit(&(PyASCIIObject){.state.compact = 1}));
  VALUE(ascii_bit, state_bit(&(PyASCIIObject){.state.ascii = 1}));
  VALUE(ascii_data, sizeof(PyASCIIObject));
  VALUE(compact_data, sizeof(PyCompactUnicodeObject));
  FIELD(data_pointer, PyUnicodeObject, data);
}

static void print_objects(void) {
#if PY_MINOR_VERSION >= 11
  FIELD(locals, _PyInterpreterFrame, localsplus);
  FIELD(local_names, PyCodeObject, co_localsplusnames);
  FIELD(globals, _PyInterpreterFrame, f_globals);
#else
  FIELD(locals, PyFrameObject, f_localsplus);
  FIELD(local_names, PyCodeObject, co_varnames);
  FIELD(globals, PyFrameObject, f_globals);
#endif
  FIELD(tuple_items, PyTupleObject, ob_item);
  FIELD(list_items, PyListObject, ob_item);
  FIELD(cell_value, PyCellObject, ob_ref);
  FIELD(float_value, PyFloatObject, ob_fval);
#if PY_MINOR_VERSION >= 12
  FIELD(digits, PyLongObject, long_value.ob_digit);
#else
  FIELD(digits, PyLongObject, ob_digit);
#endif
  FIELD(type_name, PyTypeObject, tp_name);
  FIELD(type_base, PyTypeObject, tp_base);
  FIELD(type_size, PyTypeObject, tp_basicsize);
  FIELD(type_flags, PyTypeObject, tp_flags);
  FIELD(type_dict_offset, PyTypeObject, tp_dictoffset);
  FIELD(shared_keys, PyHeapTypeObject, ht_cached_keys);
  FIELD(dict_keys, PyDictObject, ma_keys);
  FIELD(dict_values, PyDictObject, ma_values);
#if PY_MINOR_VERSION >= 11
  FIELD(key_table_size, PyDictKeysObject, dk_log2_index_bytes);
  FIELD(key_count, PyDictKeysObject, dk_nentries);
  FIELD(key_indices, PyDictKeysObject, dk_indices);
  FIELD(key_kind, PyDictKeysObject, dk_kind);
  FIELD(first_value, PyDictValues, values);
  VALUE(managed_dict_flag, Py_TPFLAGS_MANAGED_DICT);
#if PY_MINOR_VERSION == 12
  VALUE(managed_dict, -3 * sizeof(void*));  // As in _PyObject_DictOrValuesPointer.
#else
  VALUE(managed_dict, MANAGED_DICT_OFFSET);
#endif
#else
  // Objects/dict-common.h is not installed. These are its second, fifth and sixth words.
  VALUE(key_table_size, sizeof(void*));
  VALUE(key_count, 4 * sizeof(void*));
  VALUE(key_indices, 5 * sizeof(void*));
#endif
#if PY_MINOR_VERSION >= 13
  VALUE(inline_values_flag, Py_TPFLAGS_INLINE_VALUES);
#endif
}

static void print_group(const char* name, void (*print)(void)) {
  printf("\n .%s = {", name);
  print();
  printf(" },");
}

int main(void) {
  printf("{");
  VALUE(minor_version, PY_MINOR_VERSION);
#ifdef Py_GIL_DISABLED
  VALUE(is_free_threaded, 1);
#endif
  print_group("threads", print_threads);
  print_group("frame", print_frame);
  print_group("code", print_code);
  print_group("strings", print_strings);
  print_group("objects", print_objects);
  printf(" },\n");
}
