/** The service's protocols, one package each, and the code that sends files for all of them. */
@NullMarked
package dev.bobbin.service.internal.front;

import org.jspecify.annotations.NullMarked;
