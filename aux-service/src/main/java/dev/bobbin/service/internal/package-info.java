/**
 * The composition root: it reads the settings, and wires the fronts to the runtime. The packages
 * below it are layers, each of which uses only those after it: {@code front}, {@code runtime},
 * {@code output}, {@code storage}.
 */
@NullMarked
package dev.bobbin.service.internal;

import org.jspecify.annotations.NullMarked;
