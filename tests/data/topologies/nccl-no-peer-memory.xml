<system version="1">
  <cpu numaid="0" affinity="ff">
    <pci busid="0000:01:00.0" class="0x060400">
      <pci busid="0000:03:00.0" class="0x030200">
        <gpu sm="90" gdr="1"><nvlink target="0000:70:00.0" count="18" tclass="0x068000"/></gpu>
      </pci>
      <pci busid="0000:04:00.0" class="0x030200"><gpu sm="90" gdr="1"/></pci>
      <pci busid="0000:05:00.0" class="0x020700"><nic><net name="mlx5_0" port="1" gdr="0"/></nic></pci>
    </pci>
  </cpu>
  <cpu numaid="1" affinity="ff00">
    <pci busid="0000:81:00.0" class="0x030200"><gpu sm="86" gdr="1"/></pci>
    <nic><net name="mlx5_1" port="1" gdr="0"/></nic>
  </cpu>
</system>
