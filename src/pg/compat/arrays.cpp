#include "pg/compat/arrays.h"

extern "C" {
#include <utils/array.h>
#include <utils/lsyscache.h>
}

namespace offload::pg {

size_t array_length(Datum array) {
  return call([&] {
    ArrayType* flat = DatumGetArrayTypeP(array);
    return ArrayGetNItems(ARR_NDIM(flat), ARR_DIMS(flat));
  });
}

bool array_has_nulls(Datum array) {
  return call([&] { return array_contains_nulls(DatumGetArrayTypeP(array)); });
}

std::vector<NullableDatum> array_elements(Datum array) {
  Datum* values = nullptr;
  bool* nulls = nullptr;
  int count = 0;
  call([&] {
    ArrayType* flat = DatumGetArrayTypeP(array);
    int16 length = 0;
    bool by_value = false;
    char alignment = 0;
    get_typlenbyvalalign(ARR_ELEMTYPE(flat), &length, &by_value, &alignment);
    deconstruct_array(flat, ARR_ELEMTYPE(flat), length, by_value, alignment, &values, &nulls,
                      &count);
  });
  std::vector<NullableDatum> elements(count);
  for (int index = 0; index < count; ++index) elements[index] = {values[index], nulls[index]};
  return elements;
}

}  // namespace offload::pg
