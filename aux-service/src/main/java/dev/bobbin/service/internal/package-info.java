/** The service's server: which applications it knows, and how it answers them. */
@NullMarked
package dev.bobbin.service.internal;

import org.jspecify.annotations.NullMarked;
