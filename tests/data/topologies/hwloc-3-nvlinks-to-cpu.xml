<topology version="3.0">
  <object type="Machine" cpuset="0x3">
    <object type="Package" os_index="0" cpuset="0x3" gp_index="2">
      <object type="NUMANode" os_index="0" cpuset="0x3"/>
      <object type="Bridge" bridge_type="0-1" bridge_pci="000a:[00-01]">
        <object type="PCIDev" pci_busid="000a:01:00.0" pci_type="0302 [10de:15f9] [0000:0000] a1" pci_link_speed="15.753846">
          <object type="OSDev" name="cuda1" osdev_type="12"/>
          <object type="OSDev" name="opencl0d1" osdev_type="12"/>
          <object type="OSDev" gp_index="11" name="nvml1" osdev_type="12">
            <info name="NVIDIAUUID" value="GPU-b"/>
          </object>
        </object>
      </object>
      <object type="Bridge" bridge_type="0-1" bridge_pci="0009:[00-01]">
        <object type="PCIDev" pci_busid="0009:01:00.0" pci_type="0302 [10de:15f9] [0000:0000] a1" pci_link_speed="15.753846">
          <object type="OSDev" name="cuda0" osdev_type="12">
            <info name="GPUModel" value="Tesla P100"/>
          </object>
          <object type="OSDev" gp_index="10" name="nvml0" osdev_type="12">
            <info name="NVIDIAUUID" value="GPU-a"/>
          </object>
        </object>
      </object>
    </object>
  </object>
  <distances2hetero nbobjs="3" name="NVLinkBandwidth">
    <indexes>OSDev:10 OSDev:11 Package:2 </indexes>
    <u64values>1000000 60000 20000 </u64values>
    <u64values>60000 1000000 20000 </u64values>
    <u64values>20000 20000 1000000 </u64values>
  </distances2hetero>
  <info name="Architecture" value="ppc64le"/>
</topology>
