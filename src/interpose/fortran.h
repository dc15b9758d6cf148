#ifndef GP_INTERPOSE_FORTRAN_H
#define GP_INTERPOSE_FORTRAN_H

/* Makes the Fortran bindings that are loaded call gpupath. Repeating it is harmless. */
void gp_fortran_redirect(void);

#endif
